#include "output/insight/objective_charts.h"

#include <algorithm>

#include "comm/exact_sums.h"
#include "comm/select.h"
#include "metrics/order_scores.h"
#include "metrics/row_blocks.h"

namespace coppice {
namespace {

using Points = std::vector<std::array<double, 2>>;

// Collective. Weighted means, by decile of the prediction, of `actual(label)` and of the prediction.
std::array<Points, 2> means_by_decile(Comm& comm, const ScoredRows& rows,
                                      const std::function<double(float)>& actual) {
  constexpr size_t deciles = 10;
  std::vector<WeightedValue> predictions;
  for_each_block(1, rows, [&](const ScoredBlock& block, int) {
    for (const double result : block.results) predictions.push_back({.value = static_cast<float>(result)});
  });
  std::array<float, deciles - 1> edges{};
  for (size_t edge = 0; edge < edges.size(); ++edge)
    edges.at(edge) = quantiles_of(comm, predictions, 1, static_cast<double>(edge + 1) / deciles)[0];
  std::vector<ExactSum> sums(3 * deciles);
  for_each_block(1, rows, [&](const ScoredBlock& block, int) {
    for (size_t row = 0; row < block.size(); ++row) {
      const size_t decile =
          std::ranges::lower_bound(edges, static_cast<float>(block.results[row])) - edges.begin();
      sums[3 * decile].add(block.weights[row]);
      sums[3 * decile + 1].add(block.weights[row] * actual(block.labels[row]));
      sums[3 * decile + 2].add(block.weights[row] * block.results[row]);
    }
  });
  const std::vector<double> totals = sum_over_ranks(comm, sums);
  std::array<Points, 2> means;
  for (size_t decile = 0; decile < deciles; ++decile) {
    for (size_t line = 0; line < means.size() && totals[3 * decile] > 0; ++line)
      means.at(line).push_back(
          {static_cast<double>(decile + 1), totals[3 * decile + 1 + line] / totals[3 * decile]});
  }
  return means;
}

// Collective.
LineChart coverage(Comm& comm, const ScoredRows& rows) {
  const std::vector<double>& alphas = rows.own->quantile_alpha;
  std::vector<ExactSum> sums(alphas.size() + 1);
  for_each_block(1, rows, [&](const ScoredBlock& block, int) {
    for (size_t row = 0; row < block.size(); ++row) {
      sums.back().add(block.weights[row]);
      for (size_t k = 0; k < alphas.size(); ++k)
        sums[k].add(block.labels[row] <= block.results[row * alphas.size() + k] ? block.weights[row] : 0);
    }
  });
  const std::vector<double> totals = sum_over_ranks(comm, sums);
  Points found;
  for (size_t k = 0; k < alphas.size(); ++k) found.push_back({alphas[k], totals[k] / totals.back()});
  return {"Coverage, on the test rows",
          "quantile",
          "share of labels below it",
          {{"found", found}, {"wanted", {{0, 0}, {1, 1}}}}};
}

}  // namespace

std::optional<LineChart> chart_for_objective(Comm& comm, int threads, const ScoredRows& rows) {
  const Link& link = rows.link;
  const ObjectiveId objective = objective_of(link.task, link.objective).id;
  if (has_classes(link.task) || objective == id_of<SquaredError>) return std::nullopt;
  if (objective == id_of<QuantileError>) return coverage(comm, rows);
  if (link.task == Task::ranking) {
    Points points;
    for (const int top : {1, 2, 3, 5, 10, 15, 20})
      points.push_back({1.0 * top, mean_ndcg(comm, threads, rows, top)});
    return LineChart{"NDCG by K, on the test rows", "K", "NDCG", {{"model", points}}};
  }
  if (link.task == Task::survival) {
    const auto means = means_by_decile(comm, rows, [](float label) { return label > 0 ? 1 : 0; });
    return LineChart{"Events, on the test rows",
                     "decile of the predicted time",
                     "share with an event",
                     {{"observed", means[0]}}};
  }
  const auto means = means_by_decile(comm, rows, [](float label) { return label; });
  return LineChart{"Actual against expected, on the test rows",
                   "decile of the prediction",
                   "mean",
                   {{"actual", means[0]}, {"expected", means[1]}}};
}

}  // namespace coppice
