#include "kernels/cpu/bundle.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <vector>

#include "kernels/cpu/histogram_builder.h"
#include "kernels/cpu/row_lists.h"
#include "tests/support/code_table.h"

namespace coppice {
namespace {

// Each tree lacks a quarter of the rows, as a fold does. The first has the largest sums there can be.
RowStatistic fold_statistic(int tree, int32_t row) {
  constexpr int32_t most = 1 << narrow_bits;
  if (tree == 0) return {most, -most};
  return row % 4 == tree % 4 ? RowStatistic{}
                             : RowStatistic{1 + row % 97, (row * (tree + 5)) % most - most / 2};
}

enum class Form : uint8_t { dense, sparse, by_slot };

void expect_plain_sums(const fixtures::TableShape& shape, Form form, int trees, int threads) {
  const fixtures::CodeTable table(shape);
  const Slab slab = table.slab({table.all_rows()}, form != Form::dense);
  const RowsBySlot by_slot(slab.rows);
  const SlabView view = slab.view();
  RowLists lists(slab, {threads, int64_t{trees} * slab.rows});
  lists.start(trees, [](TreeSlot tree, int32_t begin, int32_t end, RowStatistic* out) {
    for (int32_t row = begin; row < end; ++row) *out++ = fold_statistic(tree, row);
  });
  std::vector<ListedFeature> features;
  for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
    if (slab.features[feature].slots() > 0) features.push_back({feature, slab.features[feature].offset});
  }
  const SplitRule narrow{.narrow = true};
  const SplitRule wide;
  const Node node{.slots = slab.slots()};
  std::vector sums(trees, std::vector<int64_t>(2 * (size_t{1} + slab.slots()), -1));
  std::vector<NodeTask> tasks;
  tasks.reserve(trees);
  for (int tree = 0; tree < trees; ++tree)
    tasks.push_back({view, narrow, node, features, lists.segments(tree), sums[tree].data()});
  ASSERT_FALSE(choose_bundles(tasks, form == Form::by_slot).empty());
  HistogramBuilder(threads, form == Form::by_slot ? &by_slot : nullptr).build(tasks);

  HistogramScratch scratch;
  for (int tree = 0; tree < trees; ++tree) {
    std::vector<int64_t> plain(sums[tree].size());
    build_histogram({view, wide, node, features, lists.segments(tree), plain.data()}, scratch);
    ASSERT_EQ(sums[tree], plain) << "tree " << tree;
  }
}

TEST(Bundle, GivesEachNodeTheSumsThatItHasAlone) {
  const int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX2) == 0) GTEST_SKIP() << "bundles need AVX2";
  for (const int64_t target : {int64_t{HWY_AVX2}, int64_t{HWY_AVX3}}) {
    if ((supported & target) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    for (const Form form : {Form::dense, Form::sparse, Form::by_slot}) {
      for (const int threads : {1, 3}) {
        for (const int trees : {form == Form::by_slot ? 1 : 5, 4, 7, 11})
          expect_plain_sums({.rows = 9001, .features = 61, .most_bins = 250, .usual_share = 0.3}, form, trees,
                            threads);
      }
      expect_plain_sums({.rows = 2 * narrow_rows + 77, .features = 30, .most_bins = 120, .usual_share = 0.6},
                        form, 8, 1);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace coppice
