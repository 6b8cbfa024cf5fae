// The splits of a categorical feature. Every back end's scan must equal this definition.
//
// A candidate chooses some of the categories that take part, first without the missing rows and then, if
// there are any, with them. It scores as `split_score` with those on the left, and the first of the best
// wins.
//   one-hot   each category alone, by ascending code
//   sorted    for each of the node's orders, its prefixes by `turn_of_prefix`
// An order is by ascending `category_key`, and then by code. The winner's lighter side becomes the right
// child, and the split lists its categories. So one that took no part goes with most of the weight.
//
// total(lane) and sums(lane) give int64 sums.
#pragma once

#include "kernels/api/backend.h"

namespace coppice {

COPPICE_SHARED bool is_one_hot(const SplitRule& rule, FeatureBins bins) {
  return bins.value_bins < rule.one_hot_below;
}

// As in XGBoost. They sort among the categories that are too light to judge.
COPPICE_SHARED bool empty_categories_take_part(const SplitRule& rule) {
  return rule.criterion == Criterion::gradient;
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

// A category's leaf weight, mean target, or share of the ordering class. One that is too light to be a leaf
// counts as zero, as in XGBoost, or its noise would put it at an end of the order.
template <class Sums>
COPPICE_SHARED double category_key(const SplitRule& rule, int ordering_class, const Sums& sums) {
  const auto weight = static_cast<double>(weight_in(rule, sums));
  const auto value = static_cast<double>(sums(rule.by_class() ? ordering_class : 0));
  if (rule.criterion != Criterion::gradient) return value / weight;
  const double h = weight * rule.weight_unit;
  return h < rule.min_child_weight ? 0 : leaf_weight(rule, value * rule.value_unit, h);
}

inline constexpr int no_turn = 2 * max_codes;

// When the prefix that ends at `place` is tried, in an order of `count`: first those within the limit, from
// the shortest, and then those whose rest is within it, from the longest.
COPPICE_SHARED int turn_of_prefix(const SplitRule& rule, int place, int count) {
  if (place < rule.most_chosen) return place;
  return count - 1 - place <= rule.most_chosen ? no_turn - 1 - place : no_turn;
}

COPPICE_SHARED int place_at_turn(int turn) { return turn < max_codes ? turn : no_turn - 1 - turn; }

COPPICE_SHARED bool chosen_go_right(int64_t chosen_weight, int64_t total_weight) {
  return chosen_weight <= total_weight - chosen_weight;
}

COPPICE_SHARED MissingSide side_of_missing(bool occupied, bool chosen, bool chosen_are_right) {
  if (!occupied) return MissingSide::none;
  return chosen == chosen_are_right ? MissingSide::right : MissingSide::left;
}

}  // namespace coppice
