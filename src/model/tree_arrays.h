// All trees as flat arrays, as a model file holds them.
#pragma once

#include <span>
#include <vector>

#include "model/model.h"

namespace coppice {

// Other codes are free for other kinds of split.
enum class NodeKind : uint8_t { leaf = 0, missing_goes_right = 1, missing_goes_left = 2 };

// Children are not stored: nodes are in breadth-first order, so a tree's split k has nodes 2k + 1 and 2k + 2.
struct TreeArrays {
  // Per tree. The offsets have one more entry, the total.
  std::vector<int64_t> node_offsets;
  std::vector<int64_t> value_offsets;
  std::vector<int32_t> first_output;
  std::vector<int32_t> width;
  // Per node
  std::vector<uint8_t> kind;
  std::vector<float> cover;
  // Per split
  std::vector<int32_t> feature;
  std::vector<float> threshold;
  std::vector<float> gain;
  // Per leaf
  std::vector<int32_t> value_row;

  std::vector<float> values;
};

TreeArrays flatten(std::span<const Tree> trees, int threads);

// Trusts nothing: throws InputError, which says what is wrong but not in which file, unless every walk
// through every tree ends in a leaf and stays within the features, outputs and values.
std::vector<Tree> unflatten(const TreeArrays& arrays, int64_t features, int outputs, int threads);

}  // namespace coppice
