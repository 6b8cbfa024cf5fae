// Areas under the ROC and precision-recall curves of all ranks' rows, from a sample sort.
#pragma once

#include <limits>
#include <vector>

#include "metrics/ranked_rows.h"

namespace coppice {

struct CurveAreas {
  static constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

  double roc = undefined;
  double average_precision = undefined;       // precision holds over each step of recall, as in scikit-learn
  double interpolated_precision = undefined;  // true and false positives move in a line, as in XGBoost
};

// Whether to find `interpolated_precision`, which costs a log per row.
enum class Interpolation : uint8_t { without, with };

// Collective. A NaN weight on any rank leaves the areas undefined.
CurveAreas curve_areas(Comm& comm, int threads, std::vector<RankedRow> rows, Interpolation interpolation);

}  // namespace coppice
