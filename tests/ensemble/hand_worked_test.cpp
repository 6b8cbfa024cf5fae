#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "ensemble/boosting_setup.h"
#include "ensemble/finish_tree.h"
#include "kernels/cpu/cpu_device.h"
#include "problem.h"
#include "tree/feature_draw.h"

namespace coppice::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// One feature of eight value bins, so 8 is the missing code.
Problem one_feature(Task task, const std::vector<uint8_t>& codes, const std::vector<float>& labels) {
  Problem problem({.rows = static_cast<int32_t>(codes.size()), .features = 1, .most_bins = 8}, task);
  problem.table.features[0].has_missing = true;
  problem.table.codes = codes;
  problem.labels = labels;
  problem.trained.assign(codes.size(), 1);
  return problem;
}

Model fit(const Problem& problem, ModelType type, const std::string& yaml, const Schedule& schedule = {}) {
  Comm comm = world_comm();
  return train(comm, problem, type, {params_of(type, yaml)}, schedule)[0].model;
}

// The mean is 6, so the gradients are 4, 4, -4, -4. Each leaf is 8 / (2 + 1) * 0.75, and the gain 2 * 64 / 3.
TEST(Boosting, AStumpOnFourRows) {
  const Model model = fit(one_feature(Task::regression, {0, 1, 5, 7}, {2, 2, 10, 10}), ModelType::boosting,
                          "{n_estimators: 1, learning_rate: 0.75}");
  EXPECT_EQ(describe(model),
            "intercept [6]\ntree for 0\n0: f0 <= 1.5 -> 1, cover 4\n1: [-2], cover 2\n2: [2], cover 2\n");
  EXPECT_FLOAT_EQ(model.trees[0].gain[0], 128.0F / 3);
}

Problem one_category_feature(Task task, const std::vector<uint8_t>& codes, const std::vector<float>& labels) {
  Problem problem = one_feature(task, codes, labels);
  problem.table.features[0].categorical = true;
  return problem;
}

// The mean is 4. Categories 0, 2, 4 and 7 are absent, so the order is 3, 5, those four, 1, 6.
TEST(Categories, TheLighterSideIsListedAndGoesRight) {
  const Problem problem = one_category_feature(Task::regression, {1, 3, 3, 5, 6, 8}, {10, 1, 1, 1, 10, 1});
  const auto stump = [&](const std::string& more) {
    return describe(fit(problem, ModelType::boosting,
                        "{n_estimators: 1, max_depth: 1, eta: 1, lambda: 0, " + more + "}"));
  };
  EXPECT_THAT(
      stump(""),
      HasSubstr(
          "0: f0 not in [0, 1, 2, 4, 6, 7] or missing -> 1, cover 6\n1: [-3], cover 4\n2: [6], cover 2\n"));
  EXPECT_THAT(stump("max_cat_to_onehot: 8"), HasSubstr("not in [0, 1, 2, 4, 6, 7] or missing"));
  EXPECT_THAT(stump("max_cat_to_onehot: 9"), HasSubstr("not in [3] -> 1"));
  EXPECT_THAT(stump("max_cat_threshold: 2"), HasSubstr("not in [3] -> 1"));
}

TEST(Categories, MissingAloneMayBeTheLighterSide) {
  const Problem problem = one_category_feature(Task::binary, {1, 3, 5, 8}, {0, 0, 0, 1});
  EXPECT_THAT(describe(fit(problem, ModelType::forest, "{n_estimators: 1, bootstrap: false}")),
              HasSubstr("0: f0 not in [] -> 1, cover 4\n1: [0], cover 3\n2: [1], cover 1\n"));
}

// For 0/1 labels, the fall in Gini impurity is twice that in squared error.
TEST(Categories, AForestFindsTheBestOfAllPartitions) {
  constexpr int rows = 60;
  std::mt19937 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Task task = trial % 2 == 0 ? Task::binary : Task::regression;
    std::vector<uint8_t> codes(rows);
    std::vector<float> labels(rows);
    for (uint8_t& code : codes) code = random() % 9;
    for (float& label : labels) label = static_cast<float>(random() % (task == Task::binary ? 2 : 50));
    double best = 0;
    for (unsigned set = 1; set < 256; ++set) {
      std::array<double, 2> sums{};
      std::array<double, 2> counts{};
      for (int row = 0; row < rows; ++row) {
        sums[set >> codes[row] & 1U] += labels[row];
        ++counts[set >> codes[row] & 1U];
      }
      const double gap = sums[0] / counts[0] - sums[1] / counts[1];
      if (counts[0] * counts[1] > 0) best = std::max(best, gap * gap * counts[0] * counts[1] / rows);
    }
    const Model model = fit(one_category_feature(task, codes, labels), ModelType::forest,
                            "{n_estimators: 1, max_depth: 1, bootstrap: false}");
    EXPECT_FLOAT_EQ(model.trees[0].gain[0], task == Task::binary ? 2 * best : best);
  }
}

TEST(Boosting, GammaEqualToTheGainStillSplits) {
  const Problem problem = one_feature(Task::regression, {0, 1, 5, 7}, {2, 2, 10, 10});
  EXPECT_EQ(
      fit(problem, ModelType::boosting, "{n_estimators: 1, lambda: 2, gamma: 32}").trees[0].nodes.size(), 3);
  EXPECT_EQ(
      fit(problem, ModelType::boosting, "{n_estimators: 1, lambda: 2, gamma: 32.01}").trees[0].nodes.size(),
      1);
}

TEST(Boosting, MissingValuesGoToTheSideThatTheyResemble) {
  const std::vector<uint8_t> codes = {0, 8, 5, 7};
  const auto root = [&](const std::vector<float>& labels) {
    return fit(one_feature(Task::regression, codes, labels), ModelType::boosting, "{n_estimators: 1}")
        .trees[0]
        .nodes[0];
  };
  EXPECT_TRUE(root({2, 2, 10, 10}).missing_left);
  EXPECT_FALSE(root({2, 10, 10, 10}).missing_left);
  EXPECT_EQ(root({2, 10, 2, 2}).threshold, INFINITY);
}

TEST(Boosting, InterceptsAreXGBoosts) {
  const std::vector<uint8_t> codes = {0, 0, 0, 0};
  const Problem binary = one_feature(Task::binary, codes, {0, 0, 0, 1});
  EXPECT_FLOAT_EQ(fit(binary, ModelType::boosting, "{n_estimators: 1}").intercept[0], std::log(1.0F / 3));
  EXPECT_FLOAT_EQ(fit(binary, ModelType::boosting, "{n_estimators: 1, base_score: 0.8}").intercept[0],
                  std::log(4.0F));
  EXPECT_EQ(fit(binary, ModelType::boosting, "{n_estimators: 1, scale_pos_weight: 9}").intercept[0], 1);
  EXPECT_EQ(fit(binary, ModelType::boosting, "{n_estimators: 1, scale_pos_weight: balanced}").intercept[0],
            0);
  const auto classes =
      fit(one_feature(Task::multiclass, codes, {0, 0, 1, 2}), ModelType::boosting, "{n_estimators: 1}")
          .intercept;
  EXPECT_NEAR(classes[0] - classes[1], std::log(2), 1e-5);
  EXPECT_NEAR(classes[0] + classes[1] + classes[2] + classes[3] + classes[4], 0, 1e-5);
}

TEST(Boosting, GradientsAreWideOnlyWhereFifteenBitsWouldBlurThem) {
  const auto is_wide = [](const Problem& problem, const std::string& yaml) {
    Comm comm = Comm::alone();
    const Slab slab = problem.table.slab({problem.table.all_rows()}, false);
    const TrainingRows rows = problem.rows(slab, problem.labels, problem.weights);
    return set_up_boosting(comm, rows, params_of(ModelType::boosting, yaml), problem.trained).gradient_bits >
           narrow_bits;
  };
  const Problem binary = one_feature(Task::binary, {0, 0, 0, 0}, {0, 0, 0, 1});
  EXPECT_FALSE(is_wide(binary, "{scale_pos_weight: 1000}"));
  EXPECT_TRUE(is_wide(binary, "{scale_pos_weight: 1100}"));
  EXPECT_TRUE(is_wide(binary, "{reg_lambda: 0, min_child_weight: 0}"));
  EXPECT_FALSE(is_wide(
      one_feature(Task::regression, {0, 0, 0, 0, 0}, {1e6, 1e6 + 1, 1e6 + 2, 1e6 + 3, 1e6 + 900}), "{}"));
  EXPECT_TRUE(is_wide(one_feature(Task::regression, {0, 0, 0, 0, 0}, {0, 1, 2, 3, 9000}), "{}"));
}

TEST(Boosting, AModelThatOutgrowsMemoryNamesWhatToLower) {
  EXPECT_THAT([] { fit(Problem({}, Task::binary), ModelType::boosting, "{}", {.model_bytes = 5000}); },
              ThrowsMessage<InputError>(HasSubstr("n_estimators")));
}

TEST(Boosting, MarginsCanBeRebuiltFromTheTrees) {
  Comm comm = world_comm();
  const Params params = params_of(ModelType::boosting, "{n_estimators: 5, subsample: 0.7}");
  const Trained trained = train(comm, Problem({}, Task::multiclass), ModelType::boosting, {params})[0];
  const auto backend = make_cpu_device()->open(trained.slab, {});
  backend->open_fit(0, {trained.model.intercept});
  std::vector<TreeView> views;
  views.reserve(trained.model.trees.size());
  for (const Tree& tree : trained.model.trees) views.push_back(view_of(tree, 0));
  backend->add_trees(views);
  EXPECT_TRUE(std::ranges::equal(backend->margins(0), trained.margins[0]));
}

// Gini falls from 1 - (4 + 9) / 25 to 3 / 5 * 4 / 9, which is 16 / 15 over the five rows.
TEST(Forest, SplitsInTheMiddleOfTheGapAndSendsUnseenMissingValuesToTheLargerChild) {
  const Model model = fit(one_feature(Task::binary, {1, 1, 1, 6, 6}, {0, 0, 1, 1, 1}), ModelType::forest,
                          "{n_estimators: 1, bootstrap: false}");
  EXPECT_EQ(describe(model),
            "intercept [0]\ntree for 0\n0: f0 <= 3.5 or missing -> 1, cover 5\n1: [0.33333334], cover 3\n2: "
            "[1], cover 2\n");
  EXPECT_FLOAT_EQ(model.trees[0].gain[0], 16.0F / 15);
}

TEST(Forest, AnImpureNodeSplitsAtZeroGainButEqualMeansDoNot) {
  const std::vector<uint8_t> codes = {0, 0, 1, 1};
  const std::string yaml = "{n_estimators: 1, bootstrap: false}";
  EXPECT_EQ(
      fit(one_feature(Task::binary, codes, {0, 1, 0, 1}), ModelType::forest, yaml).trees[0].nodes.size(), 3);
  EXPECT_EQ(
      fit(one_feature(Task::regression, codes, {1, 3, 0, 4}), ModelType::forest, yaml).trees[0].nodes.size(),
      1);
}

TEST(Forest, EqualTargetsDoNotSplitOnRoundingNoise) {
  Problem problem({.rows = 3000}, Task::regression, true);
  for (int32_t row = 0; row < problem.table.rows; ++row)
    problem.labels[row] = problem.table.code(row, 0) < 7 ? 0.1F : 7.3F;
  EXPECT_EQ(fit(problem, ModelType::forest, "{n_estimators: 1, bootstrap: false}").trees[0].nodes.size(), 3);
}

TEST(Forest, KeepsZerosExactAndSmallDifferencesFarFromZero) {
  const auto leaves = [](const std::vector<float>& labels) {
    const Model model = fit(one_feature(Task::regression, {0, 0, 1}, labels), ModelType::forest,
                            "{n_estimators: 1, bootstrap: false}");
    return std::vector{model.intercept[0], model.trees[0].values.at(0), model.trees[0].values.at(1)};
  };
  EXPECT_THAT(leaves({0, 0, 12345.6F}), ElementsAre(0, 0, 12345.6F));
  EXPECT_THAT(leaves({1e7F, 1e7F + 1, 1e7F + 5}), ElementsAre(1e7F + 2, -1.5, 3));
}

TEST(Forest, GivesEachLeafItsMeanWhateverTheOthersHold) {
  const std::vector<float> labels = {0.25F, 0.75F, 3, -1e7F, 1e12F, 1e30F};
  const Problem problem = one_feature(Task::regression, {0, 0, 1, 2, 3, 4}, labels);
  const Model model = fit(problem, ModelType::forest, "{n_estimators: 1, bootstrap: false}");
  EXPECT_THAT(model.trees[0].values, testing::UnorderedElementsAre(0.5F, 3, -1e7F, 1e12F, 1e30F));
}

TEST(Forest, RefusesTargetsWhoseSumWouldOverflow) {
  EXPECT_THAT([] { fit(one_feature(Task::regression, {0, 1}, {-1e37F, 1e37F}), ModelType::forest, "{}"); },
              ThrowsMessage<InputError>(HasSubstr("scale them down")));
}

TEST(Forest, MaxSamplesIsAShareOfTheRowsWhateverTheWeightsAddUpTo) {
  Problem problem({.rows = 5000}, Task::binary);
  problem.weights.assign(problem.table.rows, 1e-4F);
  const Model model = fit(problem, ModelType::forest, "{n_estimators: 1, max_depth: 1, max_samples: 0.5}");
  EXPECT_NEAR(model.trees[0].cover[0], 2000, 180);  // of the 4,000 rows that are not held out
}

TEST(Forest, ATreeThatDrawsNoRowPredictsTheClassShares) {
  const Model model = fit(one_feature(Task::binary, {0, 1, 2, 3}, {0, 0, 0, 1}), ModelType::forest,
                          "{n_estimators: 30, max_samples: 1}");
  int empty = 0;
  for (const Tree& tree : model.trees) {
    if (tree.cover[0] > 0) continue;
    ++empty;
    EXPECT_THAT(tree.values, ElementsAre(0.25));
  }
  EXPECT_GT(empty, 0);
}

TEST(Forest, BalancedSubsampleBalancesEveryTreesOwnDraws) {
  const Model model = fit(Problem({}, Task::binary), ModelType::forest,
                          "{n_estimators: 4, min_samples_split: 9999, class_weight: balanced_subsample}");
  for (const Tree& tree : model.trees) EXPECT_NEAR(tree.values.at(0), 0.5, 1e-6);
}

TEST(Forest, OutgrowingMemoryNamesWhatToLower) {
  const Problem problem({}, Task::regression);
  for (const int64_t hand_over_rows : {0, 1000}) {
    EXPECT_THAT(
        [&] {
          fit(problem, ModelType::forest, "{}", {.hand_over_rows = hand_over_rows, .tree_bytes = 2000});
        },
        ThrowsMessage<InputError>(HasSubstr("max_depth")));
  }
  EXPECT_THAT([&] { fit(problem, ModelType::forest, "{}", {.model_bytes = 100'000}); },
              ThrowsMessage<InputError>(HasSubstr("n_estimators")));
}

TEST(Forest, OwnersSendFewerBytesThanSharedNodes) {
  Comm comm = world_comm();
  if (comm.size() == 1) GTEST_SKIP() << "one rank sends nothing";
  const Problem problem({.rows = 4000, .most_bins = 255}, Task::multiclass);
  const auto bytes_with = [&](std::optional<int64_t> hand_over_rows) {
    const int64_t before = comm.traffic().bytes;
    train(comm, problem, ModelType::forest, {params_of(ModelType::forest, "{n_estimators: 1}")},
          {.hand_over_rows = hand_over_rows});
    return comm.sum(comm.traffic().bytes - before);
  };
  const int64_t with_owners = bytes_with(std::nullopt);
  EXPECT_LT(10 * with_owners, bytes_with(0));
}

TEST(FeatureDraw, EveryFeatureIsAsLikelyInEveryPlace) {
  FeatureDraw draw(5);
  std::array<std::array<int, 5>, 5> counts{};
  for (uint64_t key = 0; key < 10'000; ++key) {
    const auto drawn = draw.permutation(key, 0, 5);
    const std::vector<int32_t> order(drawn.begin(), drawn.end());
    EXPECT_THAT(order, testing::UnorderedElementsAre(0, 1, 2, 3, 4));
    EXPECT_TRUE(std::ranges::equal(draw.permutation(key, 1, 3), std::span(order).subspan(1, 2)));
    for (int place = 0; place < 5; ++place) ++counts[place][order[place]];
  }
  for (const auto& place : counts) {
    for (const int count : place) EXPECT_NEAR(count, 2000, 160);
  }
}

TEST(FeatureDraw, SamplesNestAndAreUniform) {
  std::array<int, 10> counts{};
  for (uint64_t key = 0; key < 10'000; ++key) {
    const auto sample = [&](int32_t per_level, int32_t per_node) {
      FeatureDraw draw(10);
      const auto drawn = draw.sample({.features = {false, 7, per_level, per_node}, .key = key}, {.key = key});
      return std::vector<int32_t>(drawn.begin(), drawn.end());
    };
    ASSERT_TRUE(std::ranges::includes(sample(7, 7), sample(4, 4)) &&
                std::ranges::includes(sample(4, 4), sample(4, 2)));
    for (const int32_t feature : sample(4, 2)) ++counts[feature];
  }
  for (const int count : counts) EXPECT_NEAR(count, 2000, 160);
}

}  // namespace
}  // namespace coppice::fixtures
