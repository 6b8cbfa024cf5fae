// Gathers the margins of held-out rows, fold by fold, for a file of predictions.
#pragma once

#include "dataset/dataset.h"
#include "fit/results.h"
#include "metrics/scores.h"

namespace coppice {

class RowCollector {
 public:
  RowCollector(const Dataset& data, int folds) : data_(data), links_(folds), folds_(folds) {}

  void add(const ScoredRows& rows, int fold);  // the selected ones; folds may come in any order
  PredictedRows take(bool with_folds);         // it refers to the dataset

  static int64_t bytes_per_row(int outputs) {
    return 40 + 2 * int64_t{sizeof(float)} * outputs;
  }  // at the peak

 private:
  struct Row {
    int64_t global_row = 0;
    int32_t fold = 0;
    int32_t place = 0;  // among its fold's
  };

  struct FoldRows {
    std::vector<int32_t> local_rows;
    std::vector<float> margins;  // [output][place]
  };

  const Dataset& data_;
  std::vector<Link> links_;
  std::vector<Row> rows_;
  std::vector<FoldRows> folds_;
};

}  // namespace coppice
