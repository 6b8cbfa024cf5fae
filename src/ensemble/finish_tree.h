// From a grown tree's integer sums to the tree that a model keeps.
#pragma once

#include <optional>

#include "ensemble/training_rows.h"
#include "model/model.h"
#include "tree/growing_tree.h"

namespace coppice {

// Stricter limits than a forest tree was grown with. Cut there, it is the tree that they would have given.
struct TreeLimits {
  int max_depth = 0;  // 0: no limit
  int64_t min_split_rows = 2;

  bool is_within(TreeLimits other) const {
    return min_split_rows >= other.min_split_rows &&
           (other.max_depth == 0 || (max_depth > 0 && max_depth <= other.max_depth));
  }
};

struct LeafRule {
  int32_t first_output = 0;
  double learning_rate = 1;  // boosting
  std::vector<float> prior;  // forests: what a tree predicts if it drew no row; as wide as a leaf
  bool has_log_link = false;
};

// Numbers the nodes breadth-first, so that no schedule shows in the result.
Tree finish_tree(const GrowingTree& grown, const TrainingRows& rows, const LeafRule& leaves,
                 TreeLimits limits = {});

int64_t bytes_of(const Tree& tree);

inline TreeView view_of(const Tree& tree, FitSlot slot) {
  return {slot, tree.first_output, tree.width, tree.nodes, tree.values, tree.sets};
}

}  // namespace coppice
