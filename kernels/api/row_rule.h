// What one row gives to one tree: a pair of integers, so that sums do not depend on their order.
#pragma once

#include "kernels/api/objective_table.h"
#include "kernels/api/random.h"

namespace coppice {

// Boosting: the hessian and gradient. Forests: the row's draws or rounded weight, and its class or rounded
// target. Read as one little-endian int64 it is value * 2^32 + weight, so one add sums both.
struct RowStatistic {
  int32_t weight;  // never negative
  int32_t value;
};

struct Entry {
  int32_t row;  // local
  RowStatistic statistic;
};

// Narrow statistics are at most 2^15 in size, so this many of them sum within 32 bits.
inline constexpr int narrow_bits = 15;
inline constexpr int32_t narrow_rows = 65535;

// ---- Boosting

// These integers order as the magnitudes do, with NaN above infinity.
COPPICE_SHARED int32_t magnitude_bits(float x) { return bits_as<int32_t>(x) & 0x7fffffff; }

struct GradientRule {
  ObjectiveId objective = id_of<SquaredError>;
  int32_t output = 0;
  float g_scale = 1;  // powers of two
  float h_scale = 1;
  uint64_t rounding_key = 0;
  uint64_t sample_key = 0;
  uint32_t sample_limit = 0xffffffffU;  // a row is sampled if its draw is at most this
  LossShape shape = {};
};

// Unbiased: rounds up with the probability of the fraction. `draw` has 16 bits.
COPPICE_SHARED int32_t round_stochastically(float x, uint32_t draw) {
  const auto truncated = static_cast<int32_t>(x);
  const int32_t below = truncated - (static_cast<float>(truncated) > x ? 1 : 0);
  const float chance = (static_cast<float>(static_cast<int32_t>(draw)) + 0.5F) * 0x1p-16F;
  return below + (chance < x - static_cast<float>(below) ? 1 : 0);
}

COPPICE_SHARED bool is_sampled(const GradientRule& rule, GlobalRow row) {
  return row_draw(rule.sample_key, row) <= rule.sample_limit;
}

// For a sampled row. If both numbers are zero the row changes no sum, and is left out of the tree.
COPPICE_SHARED RowStatistic gradient_statistic(const GradientRule& rule, Gradient pair, GlobalRow row) {
  const uint32_t draw = row_draw(rule.rounding_key, row);
  return {round_stochastically(pair.h * rule.h_scale, draw >> 16U),
          round_stochastically(pair.g * rule.g_scale, draw & 0xffffU)};
}

// ---- Forests

struct ForestRule {
  bool bootstrap = true;
  uint64_t sample_key = 0;
  double weight_scale = 1;  // a row's weight times this is its mean number of draws, or its integer weight
  double centre = 0;        // a row's value is (label - centre) * value_scale: for classes, the label
  double value_scale = 1;
};

// Up to this mean, exp(-mean) keeps enough precision for inversion.
inline constexpr double largest_poisson_piece = 16;

// The Poisson count at the quantile `draw` / 2^32. It never falls as `draw` rises.
COPPICE_SHARED int32_t poisson_quantile(double mean, uint32_t draw) {
  constexpr int32_t most = 80;
  const double chance = (draw + 0.5) * 0x1p-32;
  double term = portable_exp(-mean);
  double cumulative = term;
  int32_t count = 0;
  while (cumulative < chance && count < most) {
    term *= mean / ++count;
    cumulative += term;
  }
  return count;
}

// Poisson variables add, so a large mean is drawn in pieces.
COPPICE_SHARED int32_t poisson(double mean, uint64_t key, GlobalRow row) {
  int32_t count = 0;
  for (double rest = mean; rest > 0; key = mix64(key + 1)) {
    const double piece = smaller(rest, largest_poisson_piece);
    count += poisson_quantile(piece, row_draw(key, row));
    rest -= piece;
  }
  return count;
}

COPPICE_SHARED int32_t forest_value(const ForestRule& rule, float label) {
  const double scaled = (label - rule.centre) * rule.value_scale;
  return static_cast<int32_t>(scaled + (scaled < 0 ? -0.5 : 0.5));
}

// A row whose statistic has weight zero is left out of the tree.
COPPICE_SHARED RowStatistic forest_statistic(const ForestRule& rule, float label, float weight,
                                             GlobalRow row) {
  if (!(weight > 0)) return {0, 0};
  const double scaled = weight * rule.weight_scale;
  return {
      rule.bootstrap ? poisson(scaled, rule.sample_key, row) : larger(1, static_cast<int32_t>(scaled + 0.5)),
      forest_value(rule, label)};
}

}  // namespace coppice
