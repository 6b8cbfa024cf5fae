#include "kernels/cpu/candidates.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/candidates.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

using Scores = std::array<double, SplitCandidates::capacity>;

// AVX2 cannot convert 64-bit integers, so these two equal a cast by way of the bits.
HWY_INLINE double small_to_double(int64_t x) {
  static_assert(small_sum_bits <= 51);
  return bits_as<double>(x + bits_as<int64_t>(0x1.8p52)) - 0x1.8p52;
}

HWY_INLINE double to_double(int64_t x) {
  const auto bits = static_cast<uint64_t>(x);
  const auto high = bits_as<double>((bits >> 32U) ^ 0x4530000080000000ULL);
  const auto low = bits_as<double>((bits & 0xffffffffULL) | 0x4330000000000000ULL);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

template <bool shrinks>
void score_narrow(SplitRule rule, const SplitCandidates& candidates, double* __restrict scores) {
  if constexpr (!shrinks) rule.alpha = 0;  // as a constant, it folds away
  const int64_t* g = candidates.left_of(0);
  const int64_t* h = candidates.left_of(1);
  const double total_g = static_cast<double>(candidates.totals[0]) * rule.value_unit;
  const double total_h = static_cast<double>(candidates.totals[1]) * rule.weight_unit;
  for (int32_t i = 0; i < candidates.count; ++i) {
    const double left_g = small_to_double(g[i]) * rule.value_unit;
    const double left_h = small_to_double(h[i]) * rule.weight_unit;
    // Units are powers of two and the sums are small, so these differences are exact.
    scores[i] = unclipped_score(rule, left_g, left_h, total_g - left_g, total_h - left_h);
  }
}

HWY_FLATTEN void score_gradients(const SplitRule rule, const SplitCandidates& candidates,
                                 double* __restrict scores) {
  if (rule.narrow && rule.max_delta_step == 0 && !rule.is_bounded) {
    return rule.alpha > 0 ? score_narrow<true>(rule, candidates, scores)
                          : score_narrow<false>(rule, candidates, scores);
  }
  const int64_t* g = candidates.left_of(0);
  const int64_t* h = candidates.left_of(1);
  const int64_t total_g = candidates.totals[0];
  const int64_t total_h = candidates.totals[1];
  const auto score_all = [&, count = candidates.count](const SplitRule known) {
    for (int32_t i = 0; i < count; ++i) {
      scores[i] = gradient_score(known, to_double(g[i]) * rule.value_unit, to_double(h[i]) * rule.weight_unit,
                                 to_double(total_g - g[i]) * rule.value_unit,
                                 to_double(total_h - h[i]) * rule.weight_unit);
    }
  };
  // Each loop knows which formula it has, and so runs in vectors.
  if (rule.is_bounded) return score_all(rule);
  if (rule.max_delta_step == 0) return score_all(rule);
  score_all(rule);
}

void score_variance(const SplitCandidates& candidates, double* __restrict scores) {
  const int64_t* sum = candidates.left_of(0);
  const int64_t* weight = candidates.left_of(1);
  const int64_t total_sum = candidates.totals[0];
  const int64_t total_weight = candidates.totals[1];
  for (int32_t i = 0; i < candidates.count; ++i) {
    scores[i] = variance_score(to_double(sum[i]), to_double(weight[i]), to_double(total_sum - sum[i]),
                               to_double(total_weight - weight[i]));
  }
}

template <Criterion criterion>
void score_two_classes(const SplitCandidates& candidates, double* __restrict scores) {
  const int64_t* first = candidates.left_of(0);
  const int64_t* second = candidates.left_of(1);
  const auto first_total = static_cast<double>(candidates.totals[0]);
  const auto second_total = static_cast<double>(candidates.totals[1]);
  for (int32_t i = 0; i < candidates.count; ++i) {
    const double a = small_to_double(first[i]);
    const double b = small_to_double(second[i]);
    const double c = first_total - a;
    const double d = second_total - b;
    scores[i] = class_score(criterion, class_term(criterion, a) + class_term(criterion, b), a + b,
                            class_term(criterion, c) + class_term(criterion, d), c + d);
  }
}

template <Criterion criterion>
void score_classes(size_t classes, const SplitCandidates& candidates, double* __restrict scores) {
  if (classes == 2) return score_two_classes<criterion>(candidates, scores);
  const int32_t count = candidates.count;
  Scores left_purity;
  Scores right_purity;
  Scores left_weight;
  for (Scores* sums : {&left_purity, &right_purity, &left_weight}) std::fill_n(sums->begin(), count, 0.0);
  double weight = 0;
  for (size_t k = 0; k < classes; ++k) {
    const int64_t* sums = candidates.left_of(k);
    const auto total = static_cast<double>(candidates.totals[k]);
    weight += total;
    for (int32_t i = 0; i < count; ++i) {
      const double left = small_to_double(sums[i]);
      left_purity[i] += class_term(criterion, left);
      right_purity[i] += class_term(criterion, total - left);
      left_weight[i] += left;
    }
  }
  for (int32_t i = 0; i < count; ++i) {
    scores[i] =
        class_score(criterion, left_purity[i], left_weight[i], right_purity[i], weight - left_weight[i]);
  }
}

void forbid_small_leaves(const SplitRule& rule, const SplitCandidates& candidates,
                         double* __restrict scores) {
  const int64_t* rows = candidates.left_of(candidates.lanes.size() - 1);
  const int64_t fewest = rule.min_leaf_rows;
  const int64_t most = candidates.totals.back() - fewest;
  for (int32_t i = 0; i < candidates.count; ++i) {
    if (rows[i] < fewest || rows[i] > most) scores[i] = no_score;
  }
}

double highest_of(const double* scores, size_t count) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<double> tag;
  const size_t width = hn::Lanes(tag);
  auto highest = hn::Set(tag, no_score);
  size_t i = 0;
  for (; i + width <= count; i += width) highest = hn::Max(highest, hn::LoadU(tag, scores + i));
  double result = hn::GetLane(hn::MaxOfLanes(tag, highest));
  for (; i < count; ++i) result = larger(result, scores[i]);
  return result;
}

}  // namespace

int32_t best_candidate_for_target(const SplitRule& rule, const SplitCandidates& candidates, double& best) {
  Scores scores;
  const size_t classes = candidates.lanes.size() - (rule.counts_rows ? 1 : 0);
  switch (rule.criterion) {
    case Criterion::gradient:
      score_gradients(rule, candidates, scores.data());
      break;
    case Criterion::variance:
      score_variance(candidates, scores.data());
      break;
    case Criterion::gini:
      score_classes<Criterion::gini>(classes, candidates, scores.data());
      break;
    case Criterion::entropy:
      score_classes<Criterion::entropy>(classes, candidates, scores.data());
      break;
  }
  if (rule.counts_rows && rule.min_leaf_rows > 1) forbid_small_leaves(rule, candidates, scores.data());
  const double highest = highest_of(scores.data(), candidates.count);
  if (!(highest > best)) return -1;
  best = highest;
  return static_cast<int32_t>(std::find(scores.begin(), scores.begin() + candidates.count, highest) -
                              scores.begin());
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(best_candidate_for_target);

int32_t best_candidate(const SplitRule& rule, const SplitCandidates& candidates, double& best) {
  return HWY_DYNAMIC_DISPATCH(best_candidate_for_target)(rule, candidates, best);
}

}  // namespace coppice
#endif
