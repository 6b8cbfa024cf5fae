#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "comm/mpi/mpi_comm.h"
#include "reference.h"

namespace coppice {
namespace {

// A forest of one tree: its margins are the probabilities.
const Link probabilities{.type = ModelType::forest, .task = Task::binary, .classes = 2};
const Link logistic{.task = Task::binary, .classes = 2};
const Link of_values{.task = Task::regression};

double scored(const Table& table, Scorer scorer) {
  Comm comm = world_comm();
  return score(comm, 1, table.share(comm).view(), std::span(&scorer, 1)).at(0);
}

double evaluated(const Table& table, EvalMetric metric) {
  Comm comm = world_comm();
  return evaluate(comm, 1, table.share(comm).view(), std::span(&metric, 1)).at(0);
}

Table voting(int classes, const std::vector<float>& labels, const std::vector<int>& predictions) {
  Table table{{.type = ModelType::forest, .task = Task::multiclass, .classes = classes},
              std::vector<float>(classes * labels.size()),
              labels};
  for (size_t row = 0; row < labels.size(); ++row) table.margins[predictions[row] * labels.size() + row] = 1;
  return table;
}

TEST(Score, TiedRowsAreOneStep) {
  const Table table{probabilities, {0.75, 0.5, 0.5, 0.5, 0.25}, {1, 1, 0, 0, 1}};
  EXPECT_DOUBLE_EQ(scored(table, Scorer::roc_auc), (2 + 1 + 0) / 6.0);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::average_precision), (1 + 2 / 4.0 + 3 / 5.0) / 3);
}

TEST(Score, MarginsThatGiveOneProbabilityAreTied) {
  EXPECT_EQ(scored({logistic, {50, 60}, {0, 1}}, Scorer::roc_auc), 0.5);
  EXPECT_EQ(scored({logistic, {1e-30F, 2e-30F}, {0, 1}}, Scorer::roc_auc), 0.5);
  EXPECT_EQ(scored({logistic, {20, 21}, {0, 1}}, Scorer::roc_auc), 1);
  EXPECT_EQ(scored({of_values, {-0.0F, 0.0F}, {0, 1}}, Scorer::roc_auc), 0.5);
}

TEST(Score, AClassOfTinyWeightStillRanks) {
  const Table table{of_values, {-3, -2, -1, 0}, {0, 1, 0, 1}, {0x1p100F, 0x1p-149F, 0x1p100F, 0x3p-149F}};
  EXPECT_DOUBLE_EQ(scored(table, Scorer::roc_auc), (1 * 0.5 + 3 * 1) / 4);
}

TEST(Score, BinaryScoresFollowThePositiveClassAndThreshold) {
  Table table{probabilities, {0.875, 0.75, 0.625, 0.25}, {0, 1, 0, 0}, {2, 1, 1, 4}};
  table.link.positive_class = 0;
  table.link.threshold = 0.625;
  EXPECT_DOUBLE_EQ(scored(table, Scorer::precision), 2 / 3.0);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::recall), 2 / 7.0);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::f1), 4 / 10.0);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::neg_brier_score), -(2 * 1 + 36 + 9 + 4 * 36) / 64.0 / 8);
}

TEST(Score, LogLossClipsAtDoubleEpsilon) {
  EXPECT_DOUBLE_EQ(scored({probabilities, {0, 1}, {1, 0}}, Scorer::neg_log_loss), -52 * std::log(2.0));
  EXPECT_DOUBLE_EQ(scored({probabilities, {0, 1}, {0, 1}}, Scorer::neg_log_loss), -0x1p-52);
}

TEST(Score, AveragesTakeTheClassesThatOccur) {
  // Class 2 is only predicted, class 3 never occurs, and class 4 is the label of a row without weight.
  Table table = voting(5, {0, 0, 1, 1, 4}, {0, 2, 1, 1, 0});
  table.weights = {1, 1, 1, 1, 0};
  EXPECT_DOUBLE_EQ(scored(table, Scorer::recall_macro), 1.5 / 4);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::balanced_accuracy), 1.5 / 2);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::precision_weighted), 1);
  EXPECT_DOUBLE_EQ(scored(table, Scorer::neg_brier_score), -2 / 4.0);
  EXPECT_TRUE(std::isnan(scored(table, Scorer::roc_auc_ovr)));

  Comm comm = world_comm();
  const ClassificationReport report = classification_report(comm, 1, table.share(comm).view());
  ASSERT_EQ(report.classes.size(), 5U);
  EXPECT_DOUBLE_EQ(report.classes[0].f1, 2 / 3.0);
  EXPECT_EQ(report.classes[1].support, 2);
  EXPECT_EQ(report.accuracy, 0.75);
  EXPECT_EQ(report.macro_average.precision, 0.5);
  EXPECT_EQ(report.weighted_average.support, 4);
}

TEST(Score, DividingByZeroGivesZero) {
  const Table never_positive{probabilities, {0, 0, 0}, {0, 1, 0}, {0.1F, 0.7F, 0.3F}};
  EXPECT_EQ(scored(never_positive, Scorer::precision), 0);
  EXPECT_EQ(scored(never_positive, Scorer::matthews_corrcoef), 0);
  EXPECT_EQ(scored({probabilities, {0, 1}, {0, 0}}, Scorer::recall), 0);
  EXPECT_EQ(scored({probabilities, {0, 1}, {0, 0}}, Scorer::average_precision), 0);
}

TEST(Score, R2OfConstantTargetsIsOneOrZero) {
  const std::vector<float> weights = {0.3F, 1e-7F, 77.7F, 0};
  EXPECT_EQ(scored({of_values, {0.1F, 0.1F, 0.1F, 5}, {0.1F, 0.1F, 0.1F, 9}, weights}, Scorer::r2), 1);
  EXPECT_EQ(scored({of_values, {0.1F, 0.2F, 0.1F, 5}, {0.1F, 0.1F, 0.1F, 9}, weights}, Scorer::r2), 0);
}

TEST(Score, R2KeepsItsPrecisionFarFromZero) {
  EXPECT_DOUBLE_EQ(scored({of_values, {1e7F, 1e7F, 1e7F}, {1e7F, 1e7F, 1e7F + 1}}, Scorer::r2), -0.5);
}

TEST(Score, IsNanWhereUndefined) {
  EXPECT_TRUE(std::isnan(scored({of_values, {1}, {2}}, Scorer::r2)));
  EXPECT_TRUE(std::isnan(scored({of_values, {1, 2, 3}, {0, 1, 2}}, Scorer::roc_auc)));
  EXPECT_TRUE(std::isnan(scored({logistic, {1, 2}, {1, 1}}, Scorer::roc_auc)));
  const Table no_rows{logistic};
  const Table no_weight{logistic, {1, 2}, {0, 1}, {0, 0}};
  const Table nan_margin{logistic, {1, 2, std::nanf("")}, {0, 1, 1}};
  for (const Table& table : {no_rows, no_weight, nan_margin}) {
    for (const Scorer scorer : usual_scorers(Task::binary)) EXPECT_TRUE(std::isnan(scored(table, scorer)));
    for (const EvalMetric metric :
         {EvalMetric::logloss, EvalMetric::error, EvalMetric::auc, EvalMetric::aucpr}) {
      EXPECT_TRUE(std::isnan(evaluated(table, metric))) << name_of(metric);
    }
  }
}

TEST(Score, ANanInAnyClassSpoilsTheScores) {
  for (size_t place = 0; place < 3; ++place) {
    Table table{{.task = Task::multiclass, .classes = 3}, {3, 2, 1}, {0}};
    table.margins[place] = std::nanf("");
    EXPECT_TRUE(std::isnan(scored(table, Scorer::accuracy)));
    EXPECT_TRUE(std::isnan(evaluated(table, EvalMetric::mlogloss)));
    EXPECT_TRUE(std::isnan(evaluated(table, EvalMetric::merror)));
  }
}

TEST(Score, RefusesAMeasureOfAnotherTask) {
  EXPECT_THROW(scored({of_values, {1}, {7}}, Scorer::accuracy), std::logic_error);
  EXPECT_THROW(evaluated({of_values, {1}, {7}}, EvalMetric::mlogloss), std::logic_error);
}

TEST(Evaluate, LogLossIsAccurateAtBothEnds) {
  EXPECT_NEAR(evaluated({logistic, {20}, {1}}, EvalMetric::logloss), std::exp(-20.0), 1e-11);
  EXPECT_NEAR(evaluated({logistic, {20}, {0}}, EvalMetric::logloss), 20, 1e-6);
  EXPECT_NEAR(evaluated({logistic, {1000}, {0}}, EvalMetric::logloss), -std::log(1e-16), 1e-5);
}

TEST(Evaluate, AnInfiniteLossWithoutWeightAddsNothing) {
  EXPECT_EQ(evaluated({of_values, {1, 3}, {0, 2}, {0, 5}}, EvalMetric::mape), 0.5);
}

TEST(Evaluate, RmseDoesNotOverflowAFloat) {
  EXPECT_EQ(evaluated({of_values, {0, 0}, {0x1p100F, -0x1p100F}}, EvalMetric::rmse), 0x1p100);
}

}  // namespace
}  // namespace coppice
