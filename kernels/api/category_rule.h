// The splits of a categorical feature. Every back end's scan must equal this definition.
//
// A candidate chooses some of the node's occupied categories, first without the missing rows and then, if
// there are any, with them. It scores as `split_score` with those on the left, and the first of the best
// wins.
//   one-hot   each category alone, by ascending code
//   sorted    for each of the node's orders, each prefix that `may_choose` allows, from the shortest
// An order is by ascending `category_key`, and then by code. The winner's lighter side becomes the right
// child, and the split lists its categories. So a category that the node lacks goes with most of the weight.
//
// total(lane) and sums(lane) give int64 sums.
#pragma once

#include "kernels/api/backend.h"

namespace coppice {

COPPICE_SHARED bool is_one_hot(const SplitRule& rule, FeatureBins bins) {
  return bins.value_bins < rule.one_hot_below;
}

// One order holds the best partition for gradients, targets or two classes. For more classes none need, so
// each of the node's heaviest classes gives one.
template <class Total>
COPPICE_SHARED int order_count(const SplitRule& rule, const Total& total) {
  constexpr int most_orders = 8;
  int present = 0;
  for (int k = 0; rule.by_class() && k < rule.classes(); ++k) present += total(k) > 0 ? 1 : 0;
  return present <= 2 ? 1 : smaller(present, most_orders);
}

// The class that gives the next order: the heaviest, and then the lowest, after `previous`, which is -1 at
// first.
template <class Total>
COPPICE_SHARED int next_ordering_class(const SplitRule& rule, const Total& total, int previous) {
  int next = -1;
  for (int k = 0; rule.by_class() && k < rule.classes(); ++k) {
    const bool later =
        previous < 0 || total(k) < total(previous) || (total(k) == total(previous) && k > previous);
    if (later && (next < 0 || total(k) > total(next))) next = k;
  }
  return next;
}

// An occupied category's leaf weight, mean target, or share of the ordering class.
template <class Sums>
COPPICE_SHARED double category_key(const SplitRule& rule, int ordering_class, const Sums& sums) {
  const auto weight = static_cast<double>(weight_in(rule, sums));
  const auto value = static_cast<double>(sums(rule.by_class() ? ordering_class : 0));
  if (rule.criterion != Criterion::gradient) return value / weight;
  return leaf_weight(rule, value * rule.value_unit, weight * rule.weight_unit);
}

// The limit holds from either end of the order.
COPPICE_SHARED bool may_choose(const SplitRule& rule, int chosen, int occupied) {
  return smaller(chosen, occupied - chosen) <= rule.most_chosen;
}

COPPICE_SHARED bool chosen_go_right(int64_t chosen_weight, int64_t total_weight) {
  return chosen_weight <= total_weight - chosen_weight;
}

COPPICE_SHARED MissingSide side_of_missing(bool occupied, bool chosen, bool chosen_are_right) {
  if (!occupied) return MissingSide::none;
  return chosen == chosen_are_right ? MissingSide::right : MissingSide::left;
}

}  // namespace coppice
