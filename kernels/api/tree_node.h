// A finished tree's nodes, and the walk from its root to a leaf.
#pragma once

#include "kernels/api/code_set.h"

namespace coppice {

// Nodes are numbered breadth-first from the root, 0, and a right child follows its left sibling.
struct TreeNode {
  int32_t feature = -1;  // -1 in a leaf
  int32_t left = 0;      // in a leaf: which row of the tree's values it predicts
  union {
    float threshold = 0;  // values up to and including it go left
    int32_t set;          // if `categorical`: which of the tree's sets lists the categories that go right
  };
  uint8_t bin = 0;  // the threshold as a slab's code
  bool missing_left = false;
  bool categorical = false;

  COPPICE_SHARED bool is_leaf() const { return feature < 0; }
};

COPPICE_SHARED bool goes_left(int code, int bin, bool missing_left, int missing_code) {
  return code <= bin || (missing_left && code == missing_code);
}

COPPICE_SHARED bool goes_left(int code, const CodeSet& right_categories, bool missing_left,
                              int missing_code) {
  return code == missing_code ? missing_left : !right_categories.has(code);
}

// The row of the tree's values that a slab's row gets.
COPPICE_SHARED int32_t leaf_of(const TreeNode* nodes, const CodeSet* sets, const SlabView& slab,
                               int32_t row) {
  TreeNode node = nodes[0];
  while (!node.is_leaf()) {
    const int missing_code = slab.features[node.feature].value_bins;
    const int code = slab.code(row, node.feature);
    const bool left = node.categorical ? goes_left(code, sets[node.set], node.missing_left, missing_code)
                                       : goes_left(code, node.bin, node.missing_left, missing_code);
    node = nodes[node.left + (left ? 0 : 1)];
  }
  return node.left;
}

}  // namespace coppice
