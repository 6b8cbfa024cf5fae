// All trees as flat arrays, as a model file holds them.
#pragma once

#include <span>
#include <vector>

#include "model/model.h"

namespace coppice {

// What kind of split a node is, and which way missing values go.
enum class NodeKind : uint8_t {
  leaf = 0,
  numeric_right = 1,
  numeric_left = 2,
  categorical_right = 3,
  categorical_left = 4,
};

inline NodeKind kind_of(const TreeNode& node) {
  if (node.is_leaf()) return NodeKind::leaf;
  if (node.categorical) return node.missing_left ? NodeKind::categorical_left : NodeKind::categorical_right;
  return node.missing_left ? NodeKind::numeric_left : NodeKind::numeric_right;
}

// Children are not stored: nodes are in breadth-first order, so a tree's split k has nodes 2k + 1 and 2k + 2.
struct TreeArrays {
  // Per tree. The offsets have one more entry, the total.
  std::vector<int64_t> node_offsets;
  std::vector<int64_t> value_offsets;
  std::vector<int64_t> set_offsets;
  std::vector<int32_t> first_output;
  std::vector<int32_t> width;
  // Per node
  std::vector<uint8_t> kind;
  std::vector<float> cover;
  // Per split
  std::vector<int32_t> feature;
  std::vector<float> threshold;  // zero in a categorical one
  std::vector<float> gain;
  // Per leaf
  std::vector<int32_t> value_row;

  std::vector<float> values;
  std::vector<uint8_t> sets;  // a CodeSet for each categorical split, as little-endian bits
};

TreeArrays flatten(std::span<const Tree> trees, int threads);

// Trusts nothing: throws InputError, which says what is wrong but not in which file, unless every walk
// through every tree ends in a leaf and stays within the features, categories, outputs and values.
std::vector<Tree> unflatten(const TreeArrays& arrays, const Schema& schema, int threads);

}  // namespace coppice
