#include "tree/constraints.h"

#include <numeric>

namespace coppice {
namespace {

int8_t direction_in(const GrowthRule& rule, int32_t feature) {
  return rule.constraints && !rule.constraints->directions.empty() ? rule.constraints->directions[feature]
                                                                   : int8_t{0};
}

SplitRule bounded_by(SplitRule rule, Bounds bounds) {
  rule.is_bounded = true;
  rule.lowest = bounds.lowest;
  rule.highest = bounds.highest;
  return rule;
}

}  // namespace

double weight_within(const GrowingTree& tree, int32_t node, Bounds bounds) {
  const SplitRule& rule = tree.rule.split;
  const std::span<const int64_t> sums = tree.sums_of(node);
  return bounded_weight(bounded_by(rule, bounds), static_cast<double>(sums[0]) * rule.value_unit,
                        static_cast<double>(sums[1]) * rule.weight_unit);
}

std::array<Bounds, 2> bounds_below(const GrowingTree& tree, int32_t node, Bounds bounds) {
  const GrownNode& split = tree.nodes[node];
  const int8_t direction = direction_in(tree.rule, split.feature);
  if (direction == 0) return {bounds, bounds};
  const double middle =
      (weight_within(tree, split.left, bounds) + weight_within(tree, split.left + 1, bounds)) / 2;
  const Bounds lower{bounds.lowest, middle};
  const Bounds upper{middle, bounds.highest};
  return direction > 0 ? std::array{lower, upper} : std::array{upper, lower};
}

bool NodeConstraints::are_needed(std::span<const GrowingTree> trees) {
  return std::ranges::any_of(
      trees, [](const GrowingTree& tree) { return tree.rule.constraints || tree.rule.min_child_rows > 1; });
}

// As in XGBoost, a feature that no list has interacts with itself alone.
void NodeConstraints::restrict_features(const OpenNode& node, std::vector<int32_t>& features) const {
  const auto& constraints = trees_[node.tree].rule.constraints;
  const State& state = states_[node.tree][node.index];
  if (!constraints || constraints->interactions.empty() || state.last_feature < 0) return;
  std::erase_if(features, [&](int32_t feature) {
    return feature != state.last_feature && std::ranges::none_of(state.lists, [&](int32_t list) {
             return std::ranges::binary_search(constraints->interactions[list], feature);
           });
  });
  if (features.empty()) features.push_back(state.last_feature);
}

// As in LightGBM, a child's rows are reckoned from its share of the node's hessian.
SplitRule NodeConstraints::rule_of(const OpenNode& node, int64_t rows) const {
  const GrowingTree& tree = trees_[node.tree];
  SplitRule rule = tree.rule.split;
  if (tree.rule.min_child_rows > 1 && rows > 0) {
    const double per_row =
        static_cast<double>(tree.sums_of(node.index)[1]) * rule.weight_unit / static_cast<double>(rows);
    rule.min_child_weight = std::max(rule.min_child_weight, (tree.rule.min_child_rows - 0.5) * per_row);
  }
  const bool is_monotone = tree.rule.constraints && !tree.rule.constraints->directions.empty();
  return is_monotone ? bounded_by(rule, states_[node.tree][node.index].bounds) : rule;
}

int8_t NodeConstraints::direction(const OpenNode& node, int32_t feature) const {
  return direction_in(trees_[node.tree].rule, feature);
}

void NodeConstraints::pass_down(const OpenNode& split_node) {
  const GrowingTree& tree = trees_[split_node.tree];
  std::vector<State>& states = states_[split_node.tree];
  states.resize(tree.nodes.size());
  if (!tree.rule.constraints) return;
  const GrownNode& split = tree.nodes[split_node.index];
  const auto& interactions = tree.rule.constraints->interactions;
  State& parent = states[split_node.index];
  std::vector<int32_t> lists = std::move(parent.lists);
  if (parent.last_feature < 0) {
    lists.resize(interactions.size());
    std::iota(lists.begin(), lists.end(), 0);
  }
  std::erase_if(lists,
                [&](int32_t list) { return !std::ranges::binary_search(interactions[list], split.feature); });
  const std::array<Bounds, 2> bounds = bounds_below(tree, split_node.index, parent.bounds);
  for (const int side : {0, 1}) states[split.left + side] = {bounds.at(side), split.feature, lists};
}

}  // namespace coppice
