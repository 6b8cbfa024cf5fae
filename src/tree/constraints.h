// What limits a boosted node beyond its tree's rule: monotone bounds, which travel down with it; the features
// that its path allows; and the fewest rows in a child.
#pragma once

#include <array>

#include "tree/growing_tree.h"

namespace coppice {

struct FeatureConstraints {
  std::vector<int8_t> directions;                  // by feature: 1, -1 or 0; or empty
  std::vector<std::vector<int32_t>> interactions;  // ascending features; a path stays within one list
};

// On a leaf's weight.
struct Bounds {
  double lowest = -no_bound;
  double highest = no_bound;
};

// At a constrained split, the children's weights stay on their sides of the middle between the two.
std::array<Bounds, 2> bounds_below(const GrowingTree& tree, int32_t node, Bounds bounds);
double weight_within(const GrowingTree& tree, int32_t node, Bounds bounds);

// For the trees that grow together.
class NodeConstraints {
 public:
  static bool are_needed(std::span<const GrowingTree> trees);
  explicit NodeConstraints(std::span<const GrowingTree> trees)
      : trees_(trees), states_(trees.size(), {State()}) {}

  // Keeps those that the node may split on, and at least one.
  void restrict_features(const OpenNode& node, std::vector<int32_t>& features) const;

  // `rows` is its count over all ranks, and its sums must be known, if the tree has `min_child_rows`.
  SplitRule rule_of(const OpenNode& node, int64_t rows) const;
  int8_t direction(const OpenNode& node, int32_t feature) const;

  void pass_down(const OpenNode& split_node);

 private:
  struct State {
    Bounds bounds;
    int32_t last_feature = -1;   // of its path; -1 at the root
    std::vector<int32_t> lists;  // those that hold the whole path
  };

  std::span<const GrowingTree> trees_;
  std::vector<std::vector<State>> states_;  // by tree and node
};

}  // namespace coppice
