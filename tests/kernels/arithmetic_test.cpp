#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "kernels/api/split_rule.h"

namespace coppice {
namespace {

TEST(Arithmetic, ExpIsWithinAFewUlp) {
  for (int step = -8000; step <= 8000; ++step) {
    const float x = static_cast<float>(step) * 0.0107F;
    EXPECT_NEAR(portable_exp(x) / std::exp(double{x}), 1, 2.5e-7) << x;
    EXPECT_NEAR(portable_exp(8.0 * x) / std::exp(8.0 * x), 1, 5e-16) << x;
  }
  EXPECT_EQ(portable_exp(0.0F), 1);
  EXPECT_EQ(portable_exp(0.0), 1);
}

TEST(Arithmetic, LogIsWithinAFewUlp) {
  for (int step = -8000; step <= 8000; ++step) {
    const double x = std::exp(step * 0.0107);
    const auto single = static_cast<float>(x);
    EXPECT_NEAR(portable_log(x), std::log(x), 7e-16 * std::abs(std::log(x))) << x;
    EXPECT_NEAR(portable_log(single), std::log(double{single}), 3e-7 * std::abs(std::log(x))) << x;
  }
}

TEST(Arithmetic, SigmoidStaysAProbabilityAtAnyMargin) {
  EXPECT_EQ(sigmoid(INFINITY), 1);
  EXPECT_GE(sigmoid(-INFINITY), 0);
  EXPECT_LT(sigmoid(-INFINITY), 1e-37);
  EXPECT_EQ(sigmoid(0.0), 0.5);
}

constexpr int draw_count = 200'000;

TEST(Random, DrawsOfNeighbouringRowsAndKeysAreIndependent) {
  std::array<int, 256> by_rows{};
  std::array<int, 256> by_keys{};
  for (uint32_t row = 0; row < draw_count; ++row) {
    const uint32_t draw = row_draw(derive_key(7, 0), 0, row);
    ++by_rows[(draw >> 28U) * 16 + (row_draw(derive_key(7, 0), 0, row + 1) >> 28U)];
    ++by_keys[(draw & 15U) * 16 + (row_draw(derive_key(7, 1), 0, row) & 15U)];
  }
  for (const auto& counts : {by_rows, by_keys}) {
    const double expected = draw_count / 256.0;
    double chi_square = 0;
    for (const int count : counts) chi_square += (count - expected) * (count - expected) / expected;
    EXPECT_NEAR(chi_square, 255, 4 * std::sqrt(2 * 255.0));
  }
}

TEST(Random, RowsBeyondTwoToThe32HaveDrawsOfTheirOwn) {
  EXPECT_NE(row_draw(1, split_row(5)), row_draw(1, split_row(5 + (int64_t{1} << 32))));
}

TEST(Rounding, IsUnbiasedAndKeepsWholeNumbers) {
  for (const float x : {0.25F, -0.25F, 32767.5F, -3.0F, 32768.0F, 0.0F}) {
    int64_t sum = 0;
    for (uint32_t draw = 0; draw < 65536; ++draw) sum += round_stochastically(x, draw);
    EXPECT_EQ(static_cast<double>(sum) / 65536, x);
  }
}

TEST(Bootstrap, CountsHaveThePoissonMeanAndVariance) {
  for (const double mean : {0.1, 1.0, 7.0, 100.0}) {
    double sum = 0;
    double squares = 0;
    for (int row = 0; row < draw_count; ++row) {
      const int32_t count = poisson(mean, derive_key(3, 0), split_row(row));
      sum += count;
      squares += (count - mean) * (count - mean);
    }
    EXPECT_NEAR(sum / draw_count, mean, 4 * std::sqrt(mean / draw_count));
    EXPECT_NEAR(squares / draw_count / mean, 1, 0.04);
  }
}

TEST(Leaf, FollowsXGBoostsFormulas) {
  EXPECT_EQ(leaf_weight({.lambda = 1}, -6, 3), 1.5);
  EXPECT_EQ(leaf_score({.lambda = 1}, -6, 3), 9);
  EXPECT_EQ(leaf_weight({.lambda = 1, .alpha = 2}, 6, 3), -1);
  EXPECT_EQ(leaf_weight({.lambda = 1, .alpha = 7}, 6, 3), 0);
  EXPECT_EQ(leaf_weight({.lambda = 1, .max_delta_step = 0.5}, 6, 3), -0.5);
  EXPECT_EQ(leaf_score({.lambda = 1, .max_delta_step = 0.5}, 6, 3), 5);
  EXPECT_EQ(gradient_score({.lambda = 1}, -6, 3, 2, 1), 11);
  EXPECT_EQ(gradient_score({.lambda = 1, .min_child_weight = 1.5}, -6, 3, 2, 1), no_score);
}

}  // namespace
}  // namespace coppice
