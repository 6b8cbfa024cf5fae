// The real trainer equals the reference, bit for bit, whatever the ranks, threads, slab and schedule.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "comm/mpi/mpi_comm.h"
#include "reference.h"

namespace coppice::fixtures {
namespace {

constexpr int64_t never = 0;
constexpr int64_t late = 12;
constexpr int64_t early = 1 << 30;

void expect_reference(const Problem& problem, ModelType type, const std::string& yaml,
                      const std::vector<Schedule>& schedules) {
  SCOPED_TRACE(yaml);
  Comm comm = world_comm();
  const Params params = params_of(type, yaml);
  const Model expected = reference_model(problem, type, params);
  for (size_t i = 0; i < schedules.size(); ++i) {
    const Trained trained = train(comm, problem, type, {params}, schedules[i])[0];
    EXPECT_EQ(describe(trained.model), describe(expected)) << "schedule " << i;
    EXPECT_EQ(trained.margins[0], margins_by_walking(expected, trained.slab)) << "schedule " << i;
  }
}

std::vector<Schedule> some_schedules() {
  return {{},
          {.sparse = true, .trees = 3, .hand_over_rows = early},
          {.columns = false, .threads = 3, .trees = 2, .hand_over_rows = late, .divides_features = false},
          {.sparse = true, .columns = false, .threads = 2, .trees_per_thread = true, .hand_over_rows = never},
          {.trees = 2, .hand_over_rows = late, .divides_features = false, .steps_in_flight = 2},
          {.pool_bytes = 0, .hand_over_rows = never}};  // one node a step, and no subtraction
}

TEST(EqualsReference, BoostingWithEachParameter) {
  const Problem problem({.features = 8}, Task::binary);
  for (const char* more : {"", "reg_alpha: 2", "gamma: 3", "min_child_weight: 9", "max_delta_step: 0.4",
                           "scale_pos_weight: balanced", "subsample: 0.6",
                           "colsample_bytree: 0.7, colsample_bylevel: 0.8, colsample_bynode: 0.8",
                           "colsample_bynode: 0.1", "reg_lambda: 0, min_child_weight: 0", "max_leaves: 7",
                           "max_leaves: 1", "max_leaves: 11, grow_policy: lossguide"}) {
    expect_reference(problem, boosting, fmt::format("{{n_estimators: 3, max_depth: 5, {}}}", more),
                     some_schedules());
  }
  expect_reference(problem, boosting,
                   "{n_estimators: 2, max_depth: 0, max_leaves: 40, grow_policy: lossguide}",
                   some_schedules());
}

TEST(EqualsReference, ForestsWithEachParameter) {
  const Problem problem({.features = 8}, Task::multiclass);
  for (const char* more :
       {"", "criterion: entropy", "max_depth: 4", "max_features: 1", "max_features: 1.0",
        "min_samples_leaf: 7", "min_samples_split: 0.1", "min_impurity_decrease: 0.004", "bootstrap: false",
        "max_samples: 0.3", "class_weight: balanced", "class_weight: balanced_subsample",
        "class_weight: {1: 40, 2: 0}, bootstrap: false"}) {
    expect_reference(problem, forest, fmt::format("{{n_estimators: 3, {}}}", more), some_schedules());
  }
}

TEST(EqualsReference, EveryTaskWithWeights) {
  for (const Task task : {Task::binary, Task::multiclass, Task::regression}) {
    const Problem problem({.rows = 300, .features = 9}, task, true);
    expect_reference(problem, boosting, "{n_estimators: 2, max_depth: 4}", some_schedules());
    expect_reference(problem, forest, "{n_estimators: 2}", some_schedules());
    expect_reference(problem, forest, "{n_estimators: 1, bootstrap: false}", some_schedules());
  }
}

TEST(EqualsReference, WithCategories) {
  for (const Task task : {Task::binary, Task::multiclass, Task::regression}) {
    const Problem problem({.rows = 250, .features = 8, .most_bins = 12, .categorical = true}, task,
                          task == Task::regression);
    for (const char* more : {"", "max_cat_to_onehot: 99", "max_cat_threshold: 3, reg_alpha: 1",
                             "max_leaves: 6, grow_policy: lossguide"}) {
      expect_reference(problem, boosting, fmt::format("{{n_estimators: 2, max_depth: 3, {}}}", more),
                       some_schedules());
    }
    expect_reference(problem, forest, "{n_estimators: 2}", some_schedules());
    expect_reference(problem, forest, "{n_estimators: 1, max_features: 1.0, min_samples_leaf: 5}",
                     some_schedules());
  }
}

TEST(EqualsReference, WithTheMostAndTheFewestCategories) {
  for (const TableShape& shape :
       {TableShape{.rows = 600, .features = 3, .most_bins = 255, .categorical = true},
        TableShape{.rows = 200, .features = 30, .most_bins = 2, .missing = false, .categorical = true}}) {
    const Problem problem(shape, Task::binary);
    expect_reference(problem, boosting, "{n_estimators: 2, max_depth: 3}", some_schedules());
    expect_reference(problem, forest, "{n_estimators: 1, max_depth: 4}", some_schedules());
  }
}

TEST(EqualsReference, WithOneHugeTarget) {
  Problem problem({}, Task::regression);
  problem.labels[0] = 1e7;
  expect_reference(problem, boosting, "{n_estimators: 4, max_depth: 4}", some_schedules());
}

TEST(EqualsReference, WithOutliersOfManySizes) {
  using Kind = std::pair<Task, bool>;
  for (const auto& [task, weighted] : {Kind{Task::regression, false}, Kind{Task::regression, true},
                                       Kind{Task::binary, true}, Kind{Task::multiclass, true}}) {
    Problem problem({.rows = 200, .features = 6, .most_bins = 12, .categorical = weighted}, task, weighted);
    problem.add_outliers();
    expect_reference(problem, boosting,
                     "{n_estimators: 2, max_depth: 4, subsample: 0.9, colsample_bylevel: 0.7}",
                     some_schedules());
    for (const char* more : {"", "bootstrap: false", "max_features: 2, min_impurity_decrease: 1e-17"})
      expect_reference(problem, forest, fmt::format("{{n_estimators: 2, {}}}", more), some_schedules());
    if (task == Task::binary)
      expect_reference(problem, forest, "{n_estimators: 2, class_weight: balanced_subsample}",
                       some_schedules());
  }
}

TEST(Outliers, KeepTheLeafBudgetUnderAnySchedule) {
  Problem problem({}, Task::regression);
  problem.add_outliers();
  for (const char* policy : {"depthwise", "lossguide"}) {
    const std::string yaml =
        fmt::format("{{n_estimators: 2, max_depth: 0, max_leaves: 23, grow_policy: {}}}", policy);
    Comm world = world_comm();
    Comm alone = Comm::alone();
    const Model model = train(alone, problem, boosting, {params_of(boosting, yaml)})[0].model;
    for (const Tree& tree : model.trees) EXPECT_EQ(tree.nodes.size(), 2U * 23 - 1);
    for (const Schedule& schedule : some_schedules())
      EXPECT_EQ(describe(train(world, problem, boosting, {params_of(boosting, yaml)}, schedule)[0].model),
                describe(model));
  }
}

TEST(EqualsReference, OnFingerprints) {
  const Problem problem({.rows = 400, .features = 900, .most_bins = 2, .usual_share = 0.95, .missing = false},
                        Task::binary);
  expect_reference(problem, boosting, "{n_estimators: 2, max_depth: 5, min_child_weight: 0.1}",
                   some_schedules());
  expect_reference(problem, forest, "{n_estimators: 1, max_features: 2}", some_schedules());
}

TEST(EqualsReference, OnASparseTableWithManyBins) {
  const Problem problem({.features = 9, .most_bins = 255, .usual_share = 0.6}, Task::multiclass);
  expect_reference(problem, forest, "{n_estimators: 2}", some_schedules());
}

TEST(EqualsReference, WithMoreSlotsThanSixteenBitsHold) {
  const Problem problem({.rows = 40, .features = 600, .most_bins = 255}, Task::regression);
  ASSERT_FALSE(problem.table.slab({}, true).view().has_short_slots());
  expect_reference(problem, boosting, "{n_estimators: 1, max_depth: 2}", some_schedules());
  expect_reference(problem, forest, "{n_estimators: 1, max_features: 20}", some_schedules());
}

TEST(EqualsReference, OnEveryInstructionSetWithRowsEnoughForThreadsToShare) {
  const Problem binary({.rows = 9000, .features = 5, .most_bins = 40}, Task::binary);
  const Problem classes({.rows = 300, .features = 7, .most_bins = 255}, Task::multiclass);
  const Problem bits({.rows = 1100, .features = 70, .most_bins = 2, .usual_share = 0.8, .missing = false},
                     Task::binary);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    expect_reference(binary, boosting, "{n_estimators: 2, max_depth: 3}",
                     {{}, {.threads = 3}, {.sparse = true, .threads = 2}});
    expect_reference(binary, forest, "{n_estimators: 1, max_depth: 4}", {{.threads = 3}});
    expect_reference(bits, forest, "{n_estimators: 1, max_depth: 4, max_features: 1.0}", {{.sparse = true}});
    expect_reference(bits, boosting, "{n_estimators: 2, max_depth: 4, reg_alpha: 0.5}",
                     {{}, {.sparse = true}});
    expect_reference(classes, boosting, "{n_estimators: 2, max_depth: 2}", {{}});
    expect_reference(classes, forest, "{n_estimators: 1, criterion: entropy}", {{}});
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(EqualsReference, OnRandomProblems) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    const TableShape shape{1 + below(below(2) == 0 ? 6 : 250),
                           1 + below(16),
                           2 + below(below(4) == 0 ? 254 : 9),
                           below(10) / 10.0,
                           below(2) == 0,
                           seed,
                           seed % 3 == 0};
    const Problem problem(shape, static_cast<Task>(below(3)), shape.rows > 20 && below(2) == 0);
    const Schedule schedule{below(2) == 0, below(2) == 0,           1 + below(3), below(2) == 0,
                            1 + below(7),  int64_t{1} << below(22), below(60)};
    expect_reference(
        problem, boosting,
        fmt::format(
            "{{n_estimators: 2, max_depth: {}, max_leaves: {}, grow_policy: {}, min_child_weight: 0.{}, "
            "subsample: 0.{}, colsample_bynode: 0.{}, random_state: {}}}",
            below(7), below(2) * below(20), below(2) == 0 ? "lossguide" : "depthwise", below(10),
            3 + below(7), 1 + below(9), seed),
        {schedule});
    expect_reference(
        problem, forest,
        fmt::format("{{n_estimators: 3, max_features: {}, min_samples_leaf: {}, random_state: {}}}",
                    1 + below(shape.features), 1 + below(2) * below(4), seed),
        {schedule});
  }
}

TEST(Sharing, FitsThatGrowTogetherAreTheFitsThatGrowAlone) {
  Comm comm = world_comm();
  const Problem problem({}, Task::multiclass);
  const std::vector<Params> candidates = {
      params_of(boosting, "{n_estimators: 2, max_depth: 5, colsample_bynode: 0.1}"),
      params_of(boosting, "{n_estimators: 4, max_leaves: 5, subsample: 0.5}"),
      params_of(boosting, "{n_estimators: 3, reg_lambda: 0, min_child_weight: 0}")};
  const std::vector<Trained> together = train(comm, problem, boosting, candidates, {.trees = 7});
  for (size_t i = 0; i < candidates.size(); ++i) {
    EXPECT_EQ(describe(together[i].model), describe(reference_model(problem, boosting, candidates[i])));
  }
}

TEST(Sharing, ManyThreadsAddLargeTreesOfARoundOneEach) {
  Comm comm = Comm::alone();
  const Problem problem({.rows = 8000, .features = 8, .most_bins = 200, .missing = false}, Task::multiclass);
  const Params params = params_of(boosting, "{n_estimators: 2, max_depth: 16, min_child_weight: 0}");
  const Trained trained = train(comm, problem, boosting, {params, params}, {.threads = 8, .trees = 16})[0];
  ASSERT_GE(trained.model.trees[0].nodes.size(), 1024U);
  EXPECT_EQ(trained.margins[0], margins_by_walking(trained.model, trained.slab));
}

TEST(Sharing, AForestCutShortIsTheSmallerForest) {
  Comm comm = world_comm();
  const std::vector<Params> candidates = {
      params_of(forest, "{n_estimators: 2}"), params_of(forest, "{n_estimators: 5, max_depth: 3}"),
      params_of(forest, "{n_estimators: 4, max_depth: 6, min_samples_split: 30}")};
  std::vector<Problem> problems = {{{}, Task::multiclass}, {{}, Task::regression}, {{}, Task::regression}};
  problems.back().add_outliers();
  for (const Problem& problem : problems) {
    for (const bool sparse : {false, true}) {
      const Trained shared = train(comm, problem, forest, candidates, {.sparse = sparse, .trees = 3})[0];
      for (size_t i = 0; i < candidates.size(); ++i) {
        EXPECT_EQ(shared.margins[i],
                  margins_by_walking(reference_model(problem, forest, candidates[i]), shared.slab));
      }
    }
  }
}

}  // namespace
}  // namespace coppice::fixtures
