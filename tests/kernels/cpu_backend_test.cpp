// What whole fits of test size do not reach. tests/ensemble holds the kernels to the reference trainer.
#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "kernels/cpu/columns.h"
#include "kernels/cpu/cpu_backend.h"
#include "tests/support/code_table.h"

namespace coppice {
namespace {

using fixtures::CodeTable;

TEST(Histogram, PackedSumsDoNotOverflowAtTheLargestGradients) {
  constexpr int32_t rows = 3 * narrow_rows + 7;
  const CodeTable table({.rows = rows, .features = 3, .usual_share = 1});
  for (const bool sparse : {false, true}) {
    for (const int32_t value : {1 << narrow_bits, -(1 << narrow_bits)}) {
      const Slab slab = table.slab({table.all_rows()}, sparse);
      const auto backend = make_cpu_backend(slab, {1, rows, 2 * (int64_t{slab.slots()} + 1)});
      RowPacket packet{{rows}};
      for (int32_t row = 0; row < rows; ++row) packet.entries.push_back({row, {1 << narrow_bits, value}});
      const SplitRule rule{.narrow = true};
      backend->adopt_trees({&rule, 1}, packet);
      const Node root{.slots = slab.slots()};
      const Ints sums = backend->build({{&root, 1}, {}});
      EXPECT_EQ(sums.data[sums.size - 2], int64_t{rows} * value);
      EXPECT_EQ(sums.data[sums.size - 1], int64_t{rows} << narrow_bits);
      if (!sparse) {
        EXPECT_EQ(sums.data[2 * int64_t{table.usual_codes[0]}], int64_t{rows} * value);
      }
    }
  }
}

// With a mean of 5 and the key 9.
std::vector<int32_t> draws_at_root(const Slab& slab) {
  const std::vector<float> ones(slab.rows, 1);
  const auto backend = make_cpu_backend(slab, {1, slab.rows, 0});
  backend->open_fit(0, {.labels = ones, .weights = ones});
  const ForestRule rule{.sample_key = 9, .weight_scale = 5};
  const TreeSpec tree{0, rule, {.criterion = Criterion::gini}};
  backend->start_trees({&tree, 1});
  const RowsHandle root = 0;
  std::vector<int32_t> draws(slab.rows);
  for (const Entry& entry : backend->export_rows({&root, 1}).entries)
    draws[entry.row] = entry.statistic.weight;
  return draws;
}

TEST(RootRows, FollowTheDefinitionAcrossTheTwoToThe32Row) {
  constexpr int32_t rows = 300;
  const CodeTable table({.rows = rows});
  Slab slab = table.slab({table.all_rows()}, false);
  slab.runs[0].global_begin = (int64_t{1} << 32) - 100;
  const std::vector<int32_t> draws = draws_at_root(slab);
  for (int32_t row = 0; row < rows; ++row)
    EXPECT_EQ(draws[row], poisson(5, 9, split_row(slab.runs[0].global_begin + row)));
}

TEST(RootRows, KeepTheirGlobalRowsInRunsOfAFewRows) {
  constexpr int32_t rows = 1300;
  const CodeTable table({.rows = rows});
  Slab slab = table.slab({table.all_rows()}, false);
  slab.runs.clear();
  std::vector<int32_t> expected;
  for (int64_t first = (int64_t{1} << 32) - 3001; std::ssize(expected) < rows; first += 7) {
    const auto row = static_cast<int32_t>(expected.size());
    slab.runs.push_back({first, row, std::min(static_cast<int32_t>(1 + first % 3), rows - row)});
    for (int32_t i = 0; i < slab.runs.back().rows; ++i)
      expected.push_back(poisson(5, 9, split_row(first + i)));
  }
  EXPECT_EQ(draws_at_root(slab), expected);
}

TEST(Columns, HoldTheSlabsCodesAndKeepToTheirBudget) {
  const CodeTable table({.rows = 2500, .features = 20, .most_bins = 3, .usual_share = 0.7});
  for (const bool sparse : {false, true}) {
    Slab slab = table.slab({table.all_rows()}, sparse);
    constexpr int64_t budget = 16'000;
    slab.columns = std::make_shared<Columns>(slab, budget, 2);
    int64_t bits = 0;
    for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
      const Column column = Columns::of(slab, feature);
      for (int32_t row = 0; row < slab.rows && column.codes != nullptr; ++row, bits += 8) {
        ASSERT_EQ(column.codes[row], table.code(row, feature));
      }
      for (int32_t row = 0; row < slab.rows && column.bits != nullptr; ++row, ++bits) {
        ASSERT_EQ((column.bits[row / 64] >> (row % 64)) & 1U, table.code(row, feature));
      }
    }
    EXPECT_LE(bits / 8, budget);
    EXPECT_GT(bits / 8, budget - slab.rows - 500);
  }
}

TEST(Cut, IsTheDefinitionOfASplit) {
  for (const int value_bins : {1, 2, 100, 255}) {
    for (int bin = 0; bin < value_bins; ++bin) {
      for (const bool missing_left : {false, true}) {
        const Cut cut({0, static_cast<int16_t>(value_bins)}, bin, missing_left);
        for (int code = 0; code <= value_bins; ++code) {
          ASSERT_NE(cut.goes_right(code), goes_left(code, bin, missing_left, value_bins));
        }
      }
    }
  }
}

}  // namespace
}  // namespace coppice
