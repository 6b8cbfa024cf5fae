// This rank's part of a file of predictions.
#pragma once

#include <span>
#include <vector>

#include "base/measure.h"
#include "model/link.h"
#include "source/cells.h"

namespace coppice {

struct PredictedRows {
  std::vector<int64_t> global_rows;  // ascending; with repeated folds, a row comes once for each of its folds
  std::vector<float> labels;
  std::vector<float> margins;  // [output][row]
  std::vector<int32_t> folds;  // of out-of-fold rows, else empty
  std::vector<Link> links;     // by fold, or the one of the final fit
  // The dataset's columns of data.keep, which may be too large to copy, and each row's place in them.
  std::span<const Cells> kept;
  std::vector<int32_t> local_rows;
  std::vector<Measure> kept_measures;  // beside `kept`, or empty
};

}  // namespace coppice
