// Exact path-dependent TreeSHAP: what each feature adds to a row's result.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/model.h"

namespace coppice {

// There is one output, or for multiclass one per class. A row's values for an output add up to its margin for
// boosting, and to its prediction or probability for a forest. A binary model's is that of the positive
// class.
class ShapExplainer {
 public:
  explicit ShapExplainer(const Model& model, int threads = 1);  // the model outlives it

  // `rows` is as for Predictor. Returns [row][output][feature, and last the bias]. A row's values do not
  // depend on the other rows, the threads or the CPU. Several threads may call at once.
  std::vector<float> values(std::span<const float> rows, int threads) const;

  // Those that the trees split on, ascending. The values of all others are zero.
  std::span<const int32_t> used_features() const;
  // As `values`, but both the rows and the result have only the used features. There must be some.
  std::vector<float> values_of_used(std::span<const float> rows, int threads) const;

  int64_t bytes_per_thread() const;  // at most, beside the rows and the result

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace coppice
