// Every kernel of the CUDA back end against the CPU's, bit for bit.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "kernels/cpu/cpu_device.h"
#include "tests/cuda/on_gpu.h"
#include "tests/cuda/trials.h"

namespace coppice {
namespace {

constexpr std::array every_summed{Summed::every_feature, Summed::listed_features, Summed::from_rows};

Trial with_lists(Trial trial, Summed summed, int32_t list_size, int depth = 3) {
  trial.summed = summed;
  trial.list_size = list_size;
  trial.depth = depth;
  return trial;
}

// Two features of three. Boosting's trees take the different rules in turn.
Trial with_categories(Trial trial) {
  for (size_t feature = 0; feature < trial.slab.features.size(); ++feature)
    trial.slab.features[feature].categorical = feature % 3 != 2;
  for (size_t t = 0; t < trial.trees.size(); ++t) {
    SplitRule& rule = trial.trees[t].split;
    if (rule.criterion != Criterion::gradient) continue;
    rule.one_hot_below = t % 3 == 1 ? max_codes : 4;
    rule.most_chosen = t % 3 == 2 ? 2 : 63;
  }
  return trial;
}

// Reading rows must give what a histogram gives, and the CPU does not offer it for every slab.
Transcript on_cpu(Trial trial) {
  const bool from_rows = trial.summed == Summed::from_rows;
  if (from_rows) trial.summed = Summed::listed_features;
  Transcript transcript = run_trial(*make_cpu_device(), trial);
  std::erase_if(transcript, [&](const Observation& seen) { return from_rows && seen.kernel == "build"; });
  return transcript;
}

class Cuda : public OnGpu {
 protected:
  void expect_as_on_cpu(const Trial& trial) {
    const Transcript expected = on_cpu(trial);
    const Transcript found = run_trial(*gpu_, trial, [&](Ints values) { return gpu_->read(values); });
    ASSERT_EQ(found.size(), expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
      ASSERT_EQ(found[i].bits, expected[i].bits) << "observation " << i << ", after " << found[i].kernel;
    }
  }

  void expect_all_sums_as_on_cpu(const Trial& trial, int32_t list_size, int depth = 3) {
    for (const Summed summed : every_summed) {
      SCOPED_TRACE(testing::Message() << "Summed " << static_cast<int>(summed));
      expect_as_on_cpu(with_lists(trial, summed, list_size, depth));
    }
  }
};

TEST_F(Cuda, BoostsEveryObjectiveNarrowAndWide) {
  uint64_t seed = 0;
  for (const ObjectiveId objective : {id_of<Logistic>, id_of<Softmax>, id_of<SquaredError>}) {
    for (const bool narrow : {true, false}) {
      SCOPED_TRACE(++seed);
      expect_as_on_cpu(boosting_trial({.seed = seed}, objective, narrow));
    }
  }
}

TEST_F(Cuda, BoostsOnListedFeatures) {
  expect_all_sums_as_on_cpu(boosting_trial({}, id_of<Logistic>, true), 4);
  expect_all_sums_as_on_cpu(boosting_trial({.sparse = true, .seed = 2}, id_of<SquaredError>, false), 5);
}

TEST_F(Cuda, GrowsForestsOfEveryCriterionDenseAndSparse) {
  uint64_t seed = 0;
  for (const bool sparse : {false, true}) {
    for (const Criterion criterion : {Criterion::gini, Criterion::entropy, Criterion::variance}) {
      SCOPED_TRACE(++seed);
      const int classes = criterion == Criterion::variance ? 0 : 2 + static_cast<int>(seed % 3);
      expect_all_sums_as_on_cpu(
          forest_trial({.rows = 200, .sparse = sparse, .seed = seed}, criterion, classes), 3, 2);
    }
  }
}

TEST_F(Cuda, SplitsCategoriesDenseAndSparse) {
  uint64_t seed = 0;
  for (const bool sparse : {false, true}) {
    const Trial boosting =
        with_categories(boosting_trial({.rows = 200, .sparse = sparse}, id_of<Logistic>, sparse, 3));
    expect_as_on_cpu(boosting);
    expect_all_sums_as_on_cpu(boosting, 3, 1);
    for (const Criterion criterion : {Criterion::gini, Criterion::entropy, Criterion::variance}) {
      SCOPED_TRACE(++seed);
      const int classes = criterion == Criterion::variance ? 0 : criterion == Criterion::gini ? 2 : 4;
      expect_all_sums_as_on_cpu(
          with_categories(forest_trial({.rows = 120, .sparse = sparse, .seed = seed}, criterion, classes, 2)),
          3, 2);
    }
  }
}

TEST_F(Cuda, SplitsTheMostCategoriesAmongManyClasses) {
  const TableShape widest{.rows = 1500, .features = 2, .most_bins = 255, .equal_bins = true};
  expect_all_sums_as_on_cpu(with_categories(boosting_trial(widest, id_of<SquaredError>, false, 3)), 2, 1);
  expect_all_sums_as_on_cpu(with_categories(forest_trial(widest, Criterion::gini, 11, 1)), 2, 1);
  const Trial trial =
      forest_trial({.rows = 150, .features = 4, .most_bins = 20, .sparse = true}, Criterion::gini, 1000, 1);
  expect_as_on_cpu(with_lists(with_categories(trial), Summed::listed_features, 2, 1));
}

TEST_F(Cuda, MixesNarrowAndWideTreesInOneStep) {
  Trial trial = boosting_trial({}, id_of<Logistic>, true);
  trial.trees[1] = boosting_trial({}, id_of<Logistic>, false).trees[1];
  expect_as_on_cpu(trial);
}

TEST_F(Cuda, FindsTheSameSplitsInNodesOfAFewRows) {
  for (const bool sparse : {false, true}) {
    const Trial trial =
        forest_trial({.rows = 40, .most_bins = 255, .sparse = sparse, .seed = 3}, Criterion::gini, 2, 1);
    expect_all_sums_as_on_cpu(trial, 2, 6);
  }
}

TEST_F(Cuda, TakesOnlyTheFirstFeatureThatVaries) {
  for (const int most_bins : {2, 60}) {
    Trial trial = forest_trial(
        {.rows = 60, .features = 40, .most_bins = most_bins, .sparse = true, .stored_fraction = 0.04},
        Criterion::gini, 2, 1);
    trial.first_varying_only = true;
    expect_all_sums_as_on_cpu(most_bins == 2 ? with_categories(trial) : trial, 37, 2);
  }
}

TEST_F(Cuda, WorksOnARankWithNoRowsOrOne) {
  for (const int32_t rows : {0, 1}) {
    for (const bool sparse : {false, true}) {
      expect_as_on_cpu(boosting_trial({.rows = rows, .sparse = sparse}, id_of<Softmax>, true));
      expect_all_sums_as_on_cpu(forest_trial({.rows = rows, .sparse = sparse}, Criterion::variance, 0), 2, 1);
    }
  }
}

TEST_F(Cuda, SplitsFeaturesThatExceedSharedMemoryIntoGroups) {
  for (const bool sparse : {false, true}) {
    const TableShape shape{
        .rows = 120, .features = 70, .most_bins = 255, .equal_bins = true, .sparse = sparse};
    expect_as_on_cpu(
        with_lists(boosting_trial(shape, id_of<Logistic>, true, 1), Summed::every_feature, all_features, 1));
    expect_as_on_cpu(
        with_lists(boosting_trial(shape, id_of<Logistic>, true, 1), Summed::listed_features, 65, 1));
    expect_as_on_cpu(
        with_lists(forest_trial(shape, Criterion::variance, 0, 1), Summed::listed_features, 45, 1));
  }
}

TEST_F(Cuda, SumsBandsOfRowsThatStartAnywhereInAWord) {
  for (const int32_t features : {1, 2, 31, 32, 33, 67}) {
    SCOPED_TRACE(features);
    const Trial trial = boosting_trial({.rows = 90, .features = features}, id_of<Logistic>, true, 1);
    expect_as_on_cpu(with_lists(trial, Summed::every_feature, all_features, 1));
  }
}

TEST_F(Cuda, ScansAHistogramAtAnOddOffset) {
  const Slab slab{.rows = 2, .features = {{0, 2}}, .runs = {{0, 0, 2}}, .codes = {0, 1}};
  const auto backend = gpu_->open(slab, {1, 2, 13});
  backend->adopt_trees(std::array{SplitRule{.narrow = true}}, {{2}, {{0, {1, -3}}, {1, {2, 4}}}});
  backend->build({std::array{Node{.slots = 2}}, {}});
  backend->copy(std::array{HistPair{0, 7, 6}});
  std::array<Split, 1> split;
  std::array<int64_t, 4> sums{};
  backend->best_splits({std::array{Node{.hist = 7, .slots = 2}}, {}}, split, sums);
  EXPECT_EQ(split[0].score, 9 + 8);
  EXPECT_THAT(sums, testing::ElementsAre(1, 3, -3, 1));
}

TEST_F(Cuda, SumsMoreFeaturesThanABlockHasThreads) {
  for (const bool sparse : {false, true}) {
    const TableShape shape{
        .rows = 100, .features = 700, .most_bins = 2, .sparse = sparse, .stored_fraction = 0.05};
    expect_as_on_cpu(boosting_trial(shape, id_of<Logistic>, true, 1));
  }
}

TEST_F(Cuda, ReadsSparseSlotsOfThirtyTwoBits) {
  const TableShape shape{.rows = 90,
                         .features = 270,
                         .most_bins = 255,
                         .equal_bins = true,
                         .sparse = true,
                         .stored_fraction = 0.1};
  const Trial trial = boosting_trial(shape, id_of<Logistic>, true, 1);
  ASSERT_FALSE(trial.slab.long_slots.empty());
  expect_as_on_cpu(with_lists(trial, Summed::every_feature, all_features, 1));
}

TEST_F(Cuda, ScoresManyClasses) {
  expect_all_sums_as_on_cpu(
      forest_trial({.features = 4, .most_bins = 255, .seed = 2}, Criterion::entropy, 20, 1), 2, 1);
  const Trial trial =
      forest_trial({.rows = 150, .features = 4, .most_bins = 20, .sparse = true}, Criterion::gini, 1000, 1);
  expect_as_on_cpu(with_lists(trial, Summed::listed_features, 2, 1));
  const auto backend = gpu_->open(trial.slab, {});
  EXPECT_EQ(backend->from_rows_limit(1000, Summed::listed_features), 0);
  EXPECT_GT(backend->from_rows_limit(3, Summed::listed_features), 0);
}

TEST_F(Cuda, TakesMoreNodesThanOnePassOfItsPlanning) {
  expect_as_on_cpu(
      with_lists(forest_trial({.rows = 12, .features = 4, .most_bins = 4}, Criterion::gini, 2, 1100),
                 Summed::listed_features, 3, 1));
}

TEST_F(Cuda, CutsLargeNodesIntoTiles) {
  expect_as_on_cpu(with_lists(boosting_trial({.rows = 9000, .features = 4}, id_of<Logistic>, true, 2),
                              Summed::every_feature, all_features, 2));
}

// All rows fall in one bin with the largest statistics, so 32 bits hold one tile of them and not a row more.
TEST_F(Cuda, NarrowSumsDoNotOverflow) {
  constexpr int64_t rows = 5 * narrow_rows;
  constexpr int32_t largest = 1 << narrow_bits;
  const Slab slab{.rows = 1, .features = {{0, 2}}, .runs = {{0, 0, 1}}, .codes = {1}};
  const auto backend = gpu_->open(slab, {1, rows, 6});
  backend->adopt_trees(std::array{SplitRule{.narrow = true}},
                       {{rows}, std::vector<Entry>(rows, {0, {largest, -largest}})});
  const std::array nodes{Node{.slots = 2}};
  constexpr int64_t sum = rows * largest;
  EXPECT_THAT(gpu_->read(backend->build({nodes, {}})), testing::ElementsAre(0, 0, -sum, sum, -sum, sum));
}

TEST_F(Cuda, KeepsNodesWhileTheirTableGrowsAndAnotherBackEndWorks) {
  const Slab slab{.rows = 3, .features = {{0, 2}}, .runs = {{0, 0, 3}}, .codes = {0, 1, 0}};
  const auto backend = gpu_->open(slab, {1, 3, 0});
  backend->adopt_trees(std::array<SplitRule, 2>{}, {{2, 1}, {{0, {1, 10}}, {1, {1, 11}}, {2, {1, 12}}}});
  backend->partition(std::array{NodeSplit{0, 100000, 2}});
  expect_as_on_cpu(boosting_trial({}, id_of<Logistic>, true, 1));
  const RowPacket packet = backend->export_rows(std::array{2, 1, 100000});
  ASSERT_THAT(packet.counts, testing::ElementsAre(1, 1, 1));
  EXPECT_EQ(packet.entries[0].statistic.value, 11);
  EXPECT_EQ(packet.entries[1].statistic.value, 12);
  EXPECT_EQ(packet.entries[2].statistic.value, 10);
}

TEST_F(Cuda, CopiesMoreThanItsPinnedBufferHolds) {
  constexpr int32_t rows = 1001;
  constexpr int32_t width = 9001;
  const Slab slab{
      .rows = rows, .features = {{0, 2}}, .runs = {{0, 0, rows}}, .codes = std::vector<uint8_t>(rows)};
  std::vector<float> values(size_t{rows} * width);
  std::iota(values.begin(), values.end(), 0.0F);
  const std::array leaf{TreeNode{.left = rows - 1}};
  const auto backend = gpu_->open(slab, {});
  backend->open_fit(0, {std::vector<float>(width)});
  backend->add_trees(std::array{TreeView{0, 0, width, leaf, values}});
  const std::span<const float> margins = backend->margins(0);
  ASSERT_EQ(margins.size(), values.size());
  size_t wrong = 0;
  for (size_t i = 0; i < margins.size(); ++i)
    wrong += margins[i] == values[size_t{rows - 1} * width + i / rows] ? 0 : 1;
  EXPECT_EQ(wrong, 0);
}

TEST_F(Cuda, MemoryIsFlatOverRepeatedWork) {
  const Trial trial = boosting_trial({}, id_of<Logistic>, true, 1);
  expect_as_on_cpu(trial);
  expect_as_on_cpu(trial);
  const int64_t peak = gpu_->peak_bytes();
  EXPECT_GT(peak, std::ssize(trial.slab.codes));
  expect_as_on_cpu(trial);
  EXPECT_EQ(gpu_->peak_bytes(), peak);
}

TEST_F(Cuda, SaysWhenItIsOutOfMemoryAndCarriesOn) {
  const Trial trial = boosting_trial({}, id_of<Logistic>, true, 1);
  const Capacity too_much{.pool_size = gpu_->free_bytes() / 4};
  EXPECT_THAT([&] { gpu_->open(trial.slab, too_much); },
              testing::ThrowsMessage<CudaError>(testing::HasSubstr("the GPU is out of memory")));
  expect_as_on_cpu(trial);
}

TEST_F(Cuda, APreparedSlabIsUploadedOnceAndMayOutliveItsDevice) {
  Trial trial = boosting_trial({.rows = 20000, .features = 50}, id_of<Logistic>, true);
  gpu_->prepare(trial.slab, 1);
  {
    const auto backend = gpu_->open(trial.slab, {});
    EXPECT_EQ(gpu_->peak_bytes() / std::ssize(trial.slab.codes), 2) << "once by rows, and once by columns";
  }
  gpu_.reset();
}

}  // namespace
}  // namespace coppice
