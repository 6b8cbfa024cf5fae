// A trained ensemble, and all that is needed to apply it to new rows.
#pragma once

#include <string>
#include <vector>

#include "base/schema.h"
#include "kernels/api/tree_node.h"
#include "model/link.h"

namespace coppice {

// The code that stands for missing among a row's categories. No set of a model has it.
inline constexpr int no_category = max_codes - 1;

inline int category_of(float value) {
  return value >= 0 && value < no_category ? static_cast<int>(value) : no_category;
}

struct Tree {
  int32_t first_output = 0;
  int32_t width = 1;            // outputs per leaf: the classes in a multiclass forest, else one
  std::vector<TreeNode> nodes;  // TreeNode::bin is for training, and is not stored
  std::vector<float> values;    // [row][width]; leaves that predict the same may share a row
  std::vector<float> cover;     // per node: the hessian, or the weight of the in-bag rows
  std::vector<float> gain;      // per node; zero in a leaf
  std::vector<CodeSet> sets;    // of the categorical splits, in their order
};

struct Model {
  ModelType type = ModelType::boosting;
  Schema schema;
  double threshold = 0.5;
  // One per output. Boosting starts its margins here. A forest starts them at zero and adds this to their
  // mean.
  std::vector<float> intercept;
  std::vector<Tree> trees;                              // margins are float32, added in this order
  std::string job;                                      // as YAML
  std::optional<ObjectiveId> objective;                 // as in Link
  std::map<std::string, std::string> objective_params;  // by XGBoost's names, for the export
  std::shared_ptr<const Calibration> calibration;

  Link link() const {
    Link own = boosting_link(schema, objective);
    own.type = type;
    own.threshold = threshold;
    own.calibration = calibration;
    if (type == ModelType::forest) std::tie(own.trees, own.centre) = std::pair(trees.size(), intercept.at(0));
    return own;
  }
};

}  // namespace coppice
