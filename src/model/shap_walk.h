// TreeSHAP for one tree and a block of rows, as an integral.
//
// On the way to a leaf, let each feature j keep the share z_j of the cover, and let o_j be 1 if the row
// follows all the splits on it and else 0. The leaf, of value v, gives feature i
//
//   v (o_i - z_i) * the integral over t from 0 to 1 of the product, for j != i, of f_j(t) = z_j + (o_j - z_j)
//   t.
//
// That product is a polynomial, so a few Gauss-Legendre points give the integral exactly. One walk carries
// the product of all f_j down at those points, and the sum over the leaves back up. Each edge adds that sum
// times its (o_i - z_i) / f_i, less the same for the edge above it on that feature, which it overrules. All
// rows take the same walk, each in a vector lane.
#pragma once

#include <span>
#include <vector>

#include "model/model.h"

namespace coppice {

inline constexpr int shap_block_rows = 64;

struct QuadraturePoint {
  double t;
  double weight;
};

// What the walk needs of a tree beside the tree itself.
struct ShapTree {
  const Tree* tree = nullptr;
  int depth = 0;
  std::span<const QuadraturePoint> points;
  std::vector<bool> matters;  // [output of the tree][node]: whether any leaf below is not zero

  // Of its parent's cover. `split` is the parent, and `side` is 1 for the right child.
  double share(const TreeNode& split, int side) const {
    const double both = double{tree->cover[split.left]} + tree->cover[split.left + 1];
    return both > 0 ? tree->cover[split.left + side] / both : 0.5;
  }
};

// The features that the trees use are its columns.
struct ShapBlock {
  int rows = 0;
  std::span<const int32_t> column_of_feature;
  std::vector<float> values;  // both [column][shap_block_rows]
  std::vector<double> contributions;
};

// Adds to the block's contributions those to one of the tree's outputs, counted from its first.
void add_contributions(const ShapTree& tree, int output, ShapBlock& block);

}  // namespace coppice
