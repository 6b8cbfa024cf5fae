// Draws each node's candidate features from its key.
#pragma once

#include <vector>

#include "tree/growing_tree.h"

namespace coppice {

class FeatureDraw {
 public:
  explicit FeatureDraw(int32_t feature_count) : feature_count_(feature_count) {}

  void forget_trees() { samples_.clear(); }

  // Whether a node's candidates are all the features, ascending.
  bool takes_all(const FeatureRule& rule) const { return !rule.permutes && rule.per_node == feature_count_; }

  // Boosting. Like the next, its result is valid until another call.
  std::span<const int32_t> sample(const GrowthRule& rule, const OpenNode& node);

  // Forests: the places [begin, end) of the node's permutation.
  std::span<const int32_t> permutation(uint64_t node_key, int32_t begin, int32_t end);

 private:
  struct TreeSamples {
    std::vector<int32_t> tree;
    std::vector<std::vector<int32_t>> levels;
  };

  std::vector<int32_t>& ascending();

  int32_t feature_count_;
  std::vector<int32_t> ascending_;
  std::vector<TreeSamples> samples_;  // by TreeSlot
  std::vector<int32_t> drawn_;
  std::vector<int32_t> swapped_with_;
};

}  // namespace coppice
