// This rank's part of a file of predictions.
#pragma once

#include <vector>

#include "base/measure.h"
#include "model/link.h"
#include "source/cells.h"

namespace coppice {

struct PredictedRows {
  std::vector<int64_t> global_rows;  // ascending; with repeated folds, a row comes once for each of its folds
  std::vector<float> labels;
  std::vector<float> margins;          // [output][row]
  std::vector<int32_t> folds;          // of out-of-fold rows, else empty
  std::vector<Link> links;             // by fold, or the one of the final fit
  std::vector<Cells> kept;             // the columns of data.keep
  std::vector<Measure> kept_measures;  // beside them, or empty
};

}  // namespace coppice
