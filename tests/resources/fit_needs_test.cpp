#include "fit/fit_needs.h"

#include <gtest/gtest.h>

#include "fit/resources.h"
#include "tests/support/code_table.h"

namespace coppice {
namespace {

struct PlannedFit {
  ModelType type = ModelType::boosting;
  int32_t features = 28;
  bool sparse = false;
  int64_t rows = 1'000'000;
  double colsample_bynode = 1;
};

FitNeeds needs_of(const PlannedFit& fit) {
  const fixtures::CodeTable table({.rows = 0, .features = fit.features, .most_bins = 255});
  FitGroup group;
  group.milestones.emplace_back();
  group.params.colsample_bytree = 1;
  group.params.colsample_bylevel = 1;
  group.params.colsample_bynode = fit.colsample_bynode;
  Job job;
  job.type = fit.type;
  return {demands_of(job, table.slab({}, fit.sparse), {}, fit.rows, {&group, 1}), fit.rows, {}};
}

int64_t step_size(const FitNeeds& needs) {
  return plan_steps(needs.histograms, needs.parallelism, int64_t{1} << 30).step_size;
}

TEST(FitNeeds, LetAGpuGrowAsManyTreesTogetherAsItsMemoryHolds) {
  constexpr int64_t rows = 20'000;
  const FitNeeds needs(needs_of({.type = ModelType::forest, .rows = rows}), rows, {.gpu = true});
  const auto trees_in = [&](int64_t device_bytes) {
    return divide_resources(needs, {int64_t{64} << 30, device_bytes}, 1, Fitting::search).whole_rank.trees;
  };
  EXPECT_GT(trees_in(256 << 20), 100);
  EXPECT_EQ(trees_in(1024 << 20) / trees_in(256 << 20), 4);
}

TEST(FitNeeds, GiveAForestsFoldsAGroupOfThreadsEach) {
  constexpr int64_t rows = 100'000;
  const FitNeeds needs(needs_of({.type = ModelType::forest, .rows = rows}), rows, {.threads = 64});
  const auto plan_for = [&](int64_t fits, int64_t bytes) {
    return divide_resources(needs, {bytes, bytes}, fits, Fitting::search);
  };
  constexpr int64_t ample = int64_t{64} << 30;
  EXPECT_EQ(plan_for(3, ample).thread_groups, 3);
  EXPECT_EQ(plan_for(3, ample).group.growers(), 21);
  EXPECT_EQ(plan_for(1000, ample).thread_groups, 64);
  EXPECT_EQ(plan_for(1, ample).thread_groups, 0);
  EXPECT_EQ(plan_for(1, ample).whole_rank.growers(), 64);
  EXPECT_EQ(plan_for(3, 32 << 20).thread_groups, 0);
  EXPECT_EQ(plan_for(3, 32 << 20).whole_rank.growers(), 1);
}

TEST(FitNeeds, TurnSparseRowsRoundOnlyIfThatPaysAndHasRoom) {
  const auto is_turned = [](int64_t values_per_row, int64_t bytes) {
    FitNeeds needs = needs_of({.sparse = true});
    Slab layout{.sparse = true};
    layout.features.push_back({.offset = 2047});
    needs.consider_rows_by_slot(layout, needs.rows, needs.rows * values_per_row);
    bytes += needs.least_device_bytes();
    return divide_resources(needs, {bytes, bytes}, 1, Fitting::search).whole_rank.has_room_for_rows_by_slot;
  };
  EXPECT_TRUE(is_turned(40, int64_t{64} << 30));
  EXPECT_FALSE(is_turned(2, int64_t{64} << 30));
  EXPECT_FALSE(is_turned(40, 1 << 20));
}

TEST(FitNeeds, MakeRoomForSweepsOfALargeNarrowTable) {
  const FitNeeds large = needs_of({});
  const FitNeeds small = needs_of({.rows = 10'000});
  EXPECT_TRUE(large.histograms.shares_passes);
  EXPECT_GT(large.thread_bytes, small.thread_bytes);
  EXPECT_GT(step_size(large), step_size(small));
}

TEST(FitNeeds, MakeNoRoomForSweepsWhereThereAreNone) {
  for (PlannedFit fit : {PlannedFit{.type = ModelType::forest}, PlannedFit{.features = 57},
                         PlannedFit{.sparse = true}, PlannedFit{.colsample_bynode = 0.1}}) {
    const FitNeeds large = needs_of(fit);
    fit.rows = 10'000;
    EXPECT_FALSE(large.histograms.shares_passes);
    EXPECT_EQ(large.thread_bytes, needs_of(fit).thread_bytes);
  }
}

}  // namespace
}  // namespace coppice
