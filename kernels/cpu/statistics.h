// From labels, weights and margins to the rows that a tree starts with.
#pragma once

#include <array>

#include "kernels/api/backend.h"
#include "kernels/cpu/fit_rows.h"

namespace coppice {

// Fixes the predictions of rows [begin, end), and raises `largest` ([output][g, h]) to their magnitude bits.
void gradient_max(FitRows& fit, const FitRound& round, int64_t begin, int64_t end, int32_t* largest);

// Where poisson_quantile steps up, for one weight. Most fits have only the one, and then a row's count is a
// few comparisons.
struct PoissonSteps {
  static constexpr int32_t count = 8;
  float weight = 0;
  std::array<uint32_t, count> last_draw{};  // the highest that gives at most that many

  PoissonSteps() = default;
  PoissonSteps(const ForestRule& rule, std::span<const float> weights);
};

// What each row gives to one tree: zeros if the tree does not use it.
struct RootStatistics {
  RootStatistics(const Slab& table, const FitRows& rows, const TreeSpec& spec);

  // For the local rows [begin, end).
  void fill(int32_t begin, int32_t end, RowStatistic* statistics) const;

  const Slab& slab;
  const FitRows& fit;
  const TreeSpec& tree;
  PoissonSteps steps;
};

}  // namespace coppice
