#include "ensemble/pair_gradients.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "kernels/api/arithmetic.h"
#include "kernels/api/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ensemble/pair_gradients.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef COPPICE_RANKED_QUERY
#define COPPICE_RANKED_QUERY
namespace coppice {
namespace {

constexpr size_t top_rows = 32;
constexpr size_t sum_lanes = 16;  // whatever the vectors' width, so that sums are the same on any CPU

// One query, from its highest margin down, and with room for a last vector.
struct RankedQuery {
  size_t size = 0;
  std::vector<float> margins, odds, gains, g, h;
};

}  // namespace
}  // namespace coppice
#endif

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

// Returns the sum of the sizes of the pairs' gradients. With `discounts`, a pair counts as far as swapping it
// would change the DCG.
float add_pairs(RankedQuery* query, const float* HWY_RESTRICT discounts, float by_dcg) {
  const float* HWY_RESTRICT margins = query->margins.data();
  const float* HWY_RESTRICT odds = query->odds.data();
  const float* HWY_RESTRICT gains = query->gains.data();
  float* HWY_RESTRICT g = query->g.data();
  float* HWY_RESTRICT h = query->h.data();
  const auto size = static_cast<int32_t>(query->size);
  const float least_gap = margins[0] == margins[size - 1] ? 1.0F : 0.01F;
  float total = 0;
  for (int32_t i = 0; i < std::min<int32_t>(size, top_rows); ++i) {
    std::array<float, sum_lanes> own_g{};
    std::array<float, sum_lanes> own_h{};
    std::array<float, sum_lanes> sizes{};
    for (int32_t first = i + 1; first < size; first += sum_lanes) {
#pragma omp simd
      for (int32_t lane = 0; lane < int32_t{sum_lanes}; ++lane) {
        const int32_t j = first + lane;
        const float lead = gains[i] - gains[j];
        const float change = by_dcg > 0 ? std::abs(lead) * (discounts[i] - discounts[j]) * by_dcg : 1.0F;
        const float counted = change / (margins[i] - margins[j] + least_gap);
        const float stake =
            (j < size) & (lead != 0) ? counted : 0.0F;  // NOLINT(readability-implicit-bool-conversion)
        const float wrong = (lead > 0 ? odds[j] : odds[i]) / (odds[i] + odds[j]);
        const float pull = lead > 0 ? wrong * stake : -wrong * stake;
        const float curvature = 2.0F * larger(wrong * (1.0F - wrong), 1e-16F) * stake;
        g[j] += pull;
        h[j] += curvature;
        own_g[lane] -= pull;
        own_h[lane] += curvature;
        sizes[lane] += wrong * stake;
      }
    }
    for (size_t half = sum_lanes / 2; half > 0; half /= 2) {
      for (size_t lane = 0; lane < half; ++lane) {
        own_g[lane] += own_g[lane + half];
        own_h[lane] += own_h[lane + half];
        sizes[lane] += sizes[lane + half];
      }
    }
    g[i] += own_g[0];
    h[i] += own_h[0];
    total += 2 * sizes[0];
  }
  return total;
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(add_pairs);

PairGradients::PairGradients(Comm& comm, const QueryExchange& queries, std::span<const float> weights,
                             bool by_ndcg)
    : queries_(queries),
      by_ndcg_(by_ndcg),
      owned_weights_(queries.gather(comm, weights)),
      orders_(queries.queries()),
      steps_(weights.size()),
      hessians_(weights.size()) {
  for (int64_t query = 0; query < queries.queries(); ++query) {
    std::vector<int32_t>& rows = orders_[query];
    std::vector<float> grades;
    double weight = 0;
    for (auto row = static_cast<int32_t>(queries.start_of(query)); row < queries.start_of(query + 1); ++row) {
      if (owned_weights_[row] == 0) continue;
      rows.push_back(row);
      grades.push_back(queries.labels()[row]);
      weight += owned_weights_[row];
    }
    for (const int32_t row : rows)
      owned_weights_[row] = static_cast<float>(weight / static_cast<double>(rows.size()));
    while (discounts_.size() < rows.size() + sum_lanes)
      discounts_.push_back(static_cast<float>(discount_at(std::ssize(discounts_))));
    std::ranges::sort(grades, std::greater());
    double ideal = 0;
    for (size_t place = 0; place < std::min(grades.size(), top_rows); ++place)
      ideal += gain_of_grade(grades[place]) * discounts_[place];
    ideal_gains_.push_back(static_cast<float>(ideal));
    if (grades.empty() || grades.front() == grades.back()) rows = {};  // it has no pair
  }
}

void PairGradients::update(Comm& comm, int threads, std::span<const float> margins) {
  constexpr int64_t queries_per_task = 64;
  const std::vector<float> owned = queries_.gather(comm, margins);
  std::vector<float> steps(owned.size());
  std::vector<float> hessians(owned.size());
  parallel_blocks(threads, queries_.queries(), queries_per_task, [&](int64_t begin, int64_t end, int) {
    RankedQuery ranked;
    for (int64_t query = begin; query < end; ++query) {
      std::vector<int32_t>& rows = orders_[query];
      if (rows.empty()) continue;
      if (!std::ranges::all_of(rows, [&](int32_t row) { return std::isfinite(owned[row]); })) {
        steps[rows[0]] = hessians[rows[0]] = std::numeric_limits<float>::infinity();  // the fit has diverged
        continue;
      }
      std::ranges::sort(
          rows, [&](int32_t a, int32_t b) { return owned[a] > owned[b] || (owned[a] == owned[b] && a < b); });
      ranked.size = rows.size();
      for (auto* values : {&ranked.margins, &ranked.odds, &ranked.gains, &ranked.g, &ranked.h})
        values->assign(rows.size() + sum_lanes, 0);
      for (size_t place = 0; place < rows.size(); ++place) {
        ranked.margins[place] = owned[rows[place]];
        ranked.gains[place] = static_cast<float>(gain_of_grade(queries_.labels()[rows[place]]));
      }
      for (size_t place = 0; place < rows.size(); ++place)
        ranked.odds[place] = portable_exp(ranked.margins[place] - ranked.margins[0]);
      const double total =
          HWY_DYNAMIC_DISPATCH(add_pairs)(&ranked, discounts_.data(), by_ndcg_ ? 1 / ideal_gains_[query] : 0);
      // So that a query with many wrong pairs does not drown the others.
      const double damping = total > 1e-9 ? portable_log(1 + total) / std::numbers::ln2 / total : 1;
      for (size_t place = 0; place < rows.size(); ++place) {
        if (!(ranked.h[place] > 0)) continue;
        steps[rows[place]] = ranked.g[place] / ranked.h[place];
        hessians[rows[place]] = ranked.h[place] * static_cast<float>(damping) * owned_weights_[rows[place]];
      }
    }
  });
  queries_.scatter(comm, steps, steps_);
  queries_.scatter(comm, hessians, hessians_);
}

}  // namespace coppice
#endif
