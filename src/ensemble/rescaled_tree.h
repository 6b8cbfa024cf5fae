// Grows a tree whose rows differ too much in size for one scale. Wherever a node's rows are all far smaller
// than the largest, they are rounded again on a scale of their own, and its subtree is grown from those.
#pragma once

#include <vector>

#include "tree/workspace.h"

namespace coppice {

// A row of positive weight in a tree.
struct UnroundedRow {
  int32_t row = 0;
  float value = 0;  // boosting: the gradient at weight 1. Forests: the class, or the target less the centre
  float curvature = 1;  // boosting: the hessian at weight 1
  double weight = 0;
};

using UnroundedRows = std::vector<UnroundedRow>;

// What the largest row of a scale takes.
struct ScaleBits {
  int value = 0;
  int weight = 0;  // zero: the weights are whole numbers already
};

inline bool is_far_smaller(double size, double largest) { return size > 0 && 256 * size <= largest; }

// Collective. Returns the rows as integers, and gives the tree their units and its root their sums.
std::vector<Entry> round_rows(Comm& comm, const UnroundedRows& rows, ScaleBits bits, GrowingTree& tree);

// Collective. `rule` needs no units.
GrowingTree grow_rescaled(Workspace& workspace, const Slab& slab, const GrowthRule& rule, ScaleBits bits,
                          UnroundedRows rows);

}  // namespace coppice
