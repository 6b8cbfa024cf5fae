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
  explicit ShapExplainer(const Model& model);  // which outlives it

  // `rows` is as for Predictor. Returns [row][output][feature, and last the bias]. A row's values do not
  // depend on the other rows, the threads or the CPU. Several threads may call at once.
  std::vector<float> values(std::span<const float> rows, int threads) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace coppice
