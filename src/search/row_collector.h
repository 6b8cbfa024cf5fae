// Gathers the margins of held-out rows, fold by fold, for a file of predictions.
#pragma once

#include "data/dataset.h"
#include "score/scores.h"
#include "search/predicted_rows.h"

namespace coppice {

class RowCollector {
 public:
  RowCollector(const Dataset& data, int folds) : data_(data), links_(folds) {}

  void add(const ScoredRows& rows, int fold);  // the selected ones; folds may come in any order
  PredictedRows take(bool with_folds);

 private:
  struct Row {
    int64_t global_row = 0;
    int32_t fold = 0;
    int32_t local_row = 0;
    size_t first_margin = 0;
  };

  const Dataset& data_;
  std::vector<Link> links_;
  std::vector<Row> rows_;
  std::vector<float> margins_;
};

}  // namespace coppice
