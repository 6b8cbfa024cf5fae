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

#include <algorithm>
#include <span>
#include <vector>

#include "model/model.h"

namespace coppice {

inline constexpr int shap_block_rows = 64;  // at most
inline constexpr int shap_vector_rows = 8;
// A walk holds some numbers for each row, level and point, and a deeper tree has more points. Past this many
// bytes it is taken several times, with some of the points in each.
inline constexpr int64_t shap_walk_bytes = 4 << 20;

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

  int64_t points_per_walk(int stride) const {
    const int64_t level_bytes = (2 * stride + 6) * int64_t{sizeof(double)};
    return std::max<int64_t>(shap_walk_bytes / ((depth + 1) * level_bytes), 1);
  }

  // Of its parent's cover. `split` is the parent, and `side` is 1 for the right child.
  double share(const TreeNode& split, int side) const {
    const double both = double{tree->cover[split.left]} + tree->cover[split.left + 1];
    return both > 0 ? tree->cover[split.left + side] / both : 0.5;
  }
};

// The features that the trees use are its columns.
struct ShapBlock {
  int rows = 0;
  int stride = 0;  // the rows, in whole vectors
  std::span<const int32_t> column_of_feature;
  std::vector<float> values;  // both [column][stride]
  std::vector<double> contributions;
  std::vector<int32_t> depth_of_column;  // of its last edge on a walk's path; zeros between walks
};

// Adds to the block's contributions those to one of the tree's outputs, counted from its first.
void add_contributions(const ShapTree& tree, int output, ShapBlock& block);

}  // namespace coppice
