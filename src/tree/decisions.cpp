#include "tree/decisions.h"

#include <algorithm>
#include <numbers>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

constexpr double smallest_boosting_gain = 1e-6;  // XGBoost's
constexpr double impurity_slack = 1e-12;         // for rounding in the gain

// Boosting: XGBoost's loss change. Forests: the fall in impurity, times the node's weight in integer steps.
double gain_of(const SplitRule& rule, double score, std::span<const int64_t> sums) {
  if (rule.criterion == Criterion::gradient) {
    const double g = static_cast<double>(sums[0]) * rule.value_unit;
    const double h = static_cast<double>(sums[1]) * rule.weight_unit;
    return score - (rule.is_bounded ? score_of_weight(rule, g, h, bounded_weight(rule, g, h))
                                    : leaf_score(rule, g, h));
  }
  if (rule.criterion == Criterion::variance) return score * rule.value_unit * rule.value_unit;
  double purity = 0;
  for (const int64_t sum : sums.first(rule.classes())) {
    if (sum != 0) purity += class_term(rule.criterion, static_cast<double>(sum));
  }
  const auto weight = static_cast<double>(weight_of(rule, sums));
  const double gain = rule.criterion == Criterion::gini
                          ? score - purity / weight
                          : (score - (purity - class_term(rule.criterion, weight))) / std::numbers::ln2;
  return std::max(gain, 0.0);
}

// Exactly: past 2^53, the score of such a split is rounding noise and not zero.
bool have_equal_means(std::span<const int64_t> left, std::span<const int64_t> total) {
  __extension__ using Wide = __int128;
  return Wide{left[0]} * total[1] == Wide{total[0]} * left[1];
}

}  // namespace

int64_t weight_of(const SplitRule& rule, std::span<const int64_t> sums) {
  return weight_in(rule, [&](int lane) { return sums[lane]; });
}

bool may_split(const GrowthRule& rule, std::span<const int64_t> sums, int depth) {
  if (rule.max_depth > 0 && depth >= rule.max_depth) return false;
  const SplitRule& split = rule.split;
  if (split.criterion == Criterion::gradient) {
    return sums[1] >= 2 && static_cast<double>(sums[1]) * split.weight_unit >= 2 * split.min_child_weight;
  }
  if (split.counts_rows && sums.back() < std::max(rule.min_split_rows, 2 * split.min_leaf_rows)) return false;
  return !split.by_class() ||
         std::ranges::count_if(sums.first(split.classes()), [](int64_t s) { return s > 0; }) > 1;
}

bool take_split(GrowingTree& tree, int32_t node, const Split& split, std::span<const int64_t> left_sums,
                const SplitRule* node_rule) {
  if (split.feature < 0) return false;
  const GrowthRule& rule = tree.rule;
  if (rule.split.criterion == Criterion::variance && have_equal_means(left_sums, tree.sums_of(node)))
    return false;
  const bool boosting = rule.split.criterion == Criterion::gradient;
  const double gain =
      gain_of(node_rule != nullptr ? *node_rule : rule.split, split.score, tree.sums_of(node));
  if (boosting ? gain <= smallest_boosting_gain || gain < rule.min_gain
               : gain < rule.min_gain * tree.whole_weight * (1 - impurity_slack)) {
    return false;
  }
  const auto left = static_cast<int32_t>(tree.nodes.size());
  tree.nodes.resize(tree.nodes.size() + 2);
  tree.sums.resize(tree.sums.size() + 2 * left_sums.size());
  std::ranges::copy(left_sums, tree.sums_of(left).begin());
  std::ranges::transform(tree.sums_of(node), left_sums, tree.sums_of(left + 1).begin(), std::minus());

  // Where no missing value was seen, XGBoost sends one right and scikit-learn to the larger child. At a
  // categorical split it goes where unseen categories do.
  const bool unseen_left = split.categorical || (!boosting && 2 * weight_of(rule.split, left_sums) >
                                                                  weight_of(rule.split, tree.sums_of(node)));
  tree.nodes[node] = {split.feature, left,
                      static_cast<float>(boosting ? gain : gain * rule.split.weight_unit), split.bin,
                      split.missing == MissingSide::none ? unseen_left : split.missing == MissingSide::left};
  if (split.categorical) {
    tree.nodes[node].set = static_cast<int32_t>(tree.sets.size());
    tree.sets.push_back(split.right_categories);
  }
  return true;
}

int64_t estimated_rows(const GrowthRule& rule, std::span<const int64_t> sums) {
  if (rule.split.counts_rows) return sums.back();
  return 1 + static_cast<int64_t>(static_cast<double>(weight_of(rule.split, sums)) / rule.weight_per_row);
}

void refuse_large_trees(const GrowthRule& rule, int64_t limit_bytes) {
  throw InputError(
      "a tree outgrew the {} of memory that is left for it on each rank; lower max_depth, {}, or raise "
      "run.memory_limit if there is more",
      bytes_text(limit_bytes),
      rule.split.criterion == Criterion::gradient ? "set max_leaves" : "raise min_samples_leaf");
}

}  // namespace coppice
