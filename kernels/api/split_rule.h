// What a histogram's lanes hold, and how a split of their sums is scored.
#pragma once

#include "kernels/api/row_rule.h"

namespace coppice {

// criterion        lanes of a bin
// gradient         gradient, hessian
// variance         weight * target, weight, rows
// gini, entropy    the weight of each class, then rows if `counts_rows`
// Sums of narrow gradients and of class weights stay below 2^small_sum_bits, and all others below 2^62.
enum class Criterion : uint8_t { gradient, variance, gini, entropy };

inline constexpr int small_sum_bits = 51;

inline constexpr double no_bound = 0x1p1000;

struct SplitRule {
  Criterion criterion = Criterion::gradient;
  int32_t lanes = 2;
  bool narrow = false;       // gradient: the statistics keep to `narrow_bits`
  bool counts_rows = false;  // the last lane counts distinct rows
  double value_unit = 1;     // gradient: what one step of each lane is worth
  double weight_unit = 1;
  double lambda = 0;
  double alpha = 0;
  double max_delta_step = 0;
  double min_child_weight = 0;
  int64_t min_leaf_rows = 1;
  int32_t one_hot_below = 0;  // a feature with fewer categories splits one from the rest
  int32_t most_chosen = 255;  // categories that a sorted split may take from an end of its order
  // Under monotone constraints, those of one node and one feature.
  bool is_bounded = false;
  int8_t direction = 0;  // 1: the right child's weight is no lower than the left's
  double lowest = -no_bound;
  double highest = no_bound;

  COPPICE_SHARED bool by_class() const {
    return criterion == Criterion::gini || criterion == Criterion::entropy;
  }
  COPPICE_SHARED int classes() const { return lanes - (counts_rows ? 1 : 0); }
};

// Calls add(lane, amount) for each lane that a row adds to.
template <class Add>
COPPICE_SHARED void for_each_lane(const SplitRule& rule, RowStatistic row, const Add& add) {
  if (rule.by_class()) {
    add(row.value, int64_t{row.weight});
  } else {
    add(0, rule.criterion == Criterion::variance ? int64_t{row.value} * row.weight : int64_t{row.value});
    add(1, int64_t{row.weight});
  }
  if (rule.counts_rows) add(rule.lanes - 1, int64_t{1});
}

// The hessian, or the in-bag weight, in integer steps. sums(lane) gives int64 sums.
template <class Sums>
COPPICE_SHARED int64_t weight_in(const SplitRule& rule, const Sums& sums) {
  if (!rule.by_class()) return sums(1);
  int64_t weight = 0;
  for (int k = 0; k < rule.classes(); ++k) weight += sums(k);
  return weight;
}

// Every allowed split scores above this.
inline constexpr double no_score = -0x1p1000;

// ---- Boosting: g and h are a node's sums in real units.

COPPICE_SHARED double shrunk_size(const SplitRule& rule, double g) {
  return larger(fabs(g) - rule.alpha, 0.0);
}

// Before the learning rate.
COPPICE_SHARED double leaf_weight(const SplitRule& rule, double g, double h) {
  const double size = shrunk_size(rule, g) / (h + rule.lambda);
  const double clipped = smaller(size, rule.max_delta_step > 0 ? rule.max_delta_step : no_bound);
  const double weight = g > 0 ? 0.0 - clipped : clipped;
  return h <= 0 ? 0 : weight;
}

// Twice the loss that the leaf weight saves.
COPPICE_SHARED double leaf_score(const SplitRule& rule, double g, double h) {
  const double size = fabs(leaf_weight(rule, g, h));
  return size * (2 * shrunk_size(rule, g) - (h + rule.lambda) * size);
}

COPPICE_SHARED bool children_are_heavy_enough(const SplitRule& rule, double left_h, double right_h) {
  const double lighter = smaller(left_h, right_h);
  return (lighter > 0) & (lighter >= rule.min_child_weight);  // NOLINT(readability-implicit-bool-conversion)
}

// The sum of the children's leaf scores when `max_delta_step` is zero, with one division.
COPPICE_SHARED double unclipped_score(const SplitRule& rule, double left_g, double left_h, double right_g,
                                      double right_h) {
  const double left = shrunk_size(rule, left_g);
  const double right = shrunk_size(rule, right_g);
  const double left_mass = left_h + rule.lambda;
  const double right_mass = right_h + rule.lambda;
  const double score = (left * left * right_mass + right * right * left_mass) / (left_mass * right_mass);
  return children_are_heavy_enough(rule, left_h, right_h) ? score : no_score;
}

COPPICE_SHARED double bounded_weight(const SplitRule& rule, double g, double h) {
  return smaller(larger(leaf_weight(rule, g, h), rule.lowest), rule.highest);
}

// Twice the loss that any weight saves.
COPPICE_SHARED double score_of_weight(const SplitRule& rule, double g, double h, double weight) {
  return -(2 * (g * weight + rule.alpha * fabs(weight)) + (h + rule.lambda) * weight * weight);
}

COPPICE_SHARED double bounded_score(const SplitRule& rule, double left_g, double left_h, double right_g,
                                    double right_h) {
  const double left = bounded_weight(rule, left_g, left_h);
  const double right = bounded_weight(rule, right_g, right_h);
  const double score =
      score_of_weight(rule, left_g, left_h, left) + score_of_weight(rule, right_g, right_h, right);
  const double if_in_order = (right - left) * rule.direction >= 0 ? score : no_score;
  return children_are_heavy_enough(rule, left_h, right_h) ? if_in_order : no_score;
}

COPPICE_SHARED double gradient_score(const SplitRule& rule, double left_g, double left_h, double right_g,
                                     double right_h) {
  if (rule.is_bounded) return bounded_score(rule, left_g, left_h, right_g, right_h);
  if (rule.max_delta_step == 0) return unclipped_score(rule, left_g, left_h, right_g, right_h);
  const double score = leaf_score(rule, left_g, left_h) + leaf_score(rule, right_g, right_h);
  return children_are_heavy_enough(rule, left_h, right_h) ? score : no_score;
}

// ---- Forests: sums are in integer steps.

// The fall in squared error. Taken from the difference of the means, so it is zero when they are equal.
COPPICE_SHARED double variance_score(double left_sum, double left_weight, double right_sum,
                                     double right_weight) {
  const double gap = left_sum * right_weight - right_sum * left_weight;
  const double score = gap * gap / (left_weight * right_weight * (left_weight + right_weight));
  return score > 0 ? score : no_score;
}

// A side's purity is the sum of this over its classes.
COPPICE_SHARED double class_term(Criterion criterion, double weight) {
  return criterion == Criterion::gini ? weight * weight : weight * portable_log(larger(weight, 1.0));
}

COPPICE_SHARED double class_score(Criterion criterion, double left_purity, double left_weight,
                                  double right_purity, double right_weight) {
  const double score =
      criterion == Criterion::gini
          ? (left_purity * right_weight + right_purity * left_weight) / (left_weight * right_weight)
          : (left_purity - class_term(criterion, left_weight)) +
                (right_purity - class_term(criterion, right_weight));
  return smaller(left_weight, right_weight) > 0 ? score : no_score;
}

// The definition that every back end's scan must equal. left(lane) and total(lane) give int64 sums.
template <class Left, class Total>
COPPICE_SHARED double split_score(const SplitRule& rule, const Left& left, const Total& total) {
  const auto on_left = [&](int lane) { return static_cast<double>(left(lane)); };
  const auto on_right = [&](int lane) { return static_cast<double>(total(lane) - left(lane)); };
  if (rule.criterion == Criterion::gradient) {
    return gradient_score(rule, on_left(0) * rule.value_unit, on_left(1) * rule.weight_unit,
                          on_right(0) * rule.value_unit, on_right(1) * rule.weight_unit);
  }
  const int last = rule.lanes - 1;
  if (rule.counts_rows && smaller<int64_t>(left(last), total(last) - left(last)) < rule.min_leaf_rows) {
    return no_score;
  }
  if (rule.criterion == Criterion::variance)
    return variance_score(on_left(0), on_left(1), on_right(0), on_right(1));
  double left_purity = 0;
  double right_purity = 0;
  double left_weight = 0;
  double right_weight = 0;
  for (int k = 0; k < rule.classes(); ++k) {
    left_purity += class_term(rule.criterion, on_left(k));
    right_purity += class_term(rule.criterion, on_right(k));
    left_weight += on_left(k);
    right_weight += on_right(k);
  }
  return class_score(rule.criterion, left_purity, left_weight, right_purity, right_weight);
}

// The bin to record for a split after the occupied bin `last_left`, when the next occupied value bin is
// `first_right` (`value_bins` if there is none). Forests generalise better from the middle of the gap.
COPPICE_SHARED int recorded_bin(const SplitRule& rule, int last_left, int first_right, int value_bins) {
  if (first_right == value_bins) return value_bins - 1;  // values against missing
  return rule.criterion == Criterion::gradient ? last_left : (last_left + first_right - 1) / 2;
}

}  // namespace coppice
