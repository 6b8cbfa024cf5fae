#include "fit/final_fit.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ensemble/merge.h"
#include "fit/final_scores.h"
#include "fit/row_collector.h"
#include "fit/statistic_worker.h"

namespace coppice {
namespace {

Orders orders_for(const Worker& worker, const OrderSource& order_for, int64_t candidate,
                  std::span<const int32_t> folds) {
  Comm& team = worker.workspace.comm();
  Orders orders;
  for (size_t at = 0; at < folds.size() && team.is_root(); ++at)
    orders.push_back(order_for.of_fold(candidate, folds[at]));
  broadcast_value(team, orders);
  return orders;
}

Model up_to_best_round(Model model, const FitState& fit) {
  if (fit.rows.is_watching) model.trees.resize(static_cast<size_t>(fit.rounds) * fit.link.outputs());
  return model;
}

std::vector<int32_t> every_fold(const Worker& worker) {
  std::vector<int32_t> folds(worker.pool.table().folds().count);
  std::iota(folds.begin(), folds.end(), 0);
  return folds;
}

// Returns why a fit failed, or nothing if all ran, or an empty text if the job must stop.
std::optional<std::string> run_folds(const Worker& worker, const OrderSource& order_for, int64_t candidate,
                                     std::span<const int32_t> folds, FitWatcher watcher) {
  std::string failure;
  watcher.on_failure = [&](const std::string& reason) { failure = reason; };
  for (size_t size = 0; !folds.empty(); folds = folds.subspan(size)) {
    size = std::min<size_t>(folds.size(), worker.batch_size);
    if (!run_batch(worker, orders_for(worker, order_for, candidate, folds.first(size)), watcher) ||
        !failure.empty())
      return failure;
  }
  return std::nullopt;
}

Attempt<FinalFit> refit_winner(const Worker& worker, const FinalSteps& steps) {
  Attempt<FinalFit> attempt;
  const Job& job = worker.pool.context().job;
  History history;
  std::optional<int> best_iteration;
  const auto note_best_round = [&](const FitState& fit) {
    if (fit.rows.is_watching) best_iteration = fit.rounds - 1;
  };
  FitWatcher watcher{.at_milestone = note_best_round,
                     .on_failure = [&](const std::string& reason) { attempt.failure = reason; }};
  if (job.type == ModelType::boosting)
    watcher.after_round = [&](const RoundState& fit) { extend_history(worker, fit, history); };
  Orders orders = orders_for(worker, steps.order_for, steps.recipe.members[0].candidate, {&all_rows, 1});

  if (is_refitted(job, orders[0].params)) {
    run_batch(worker, std::exchange(orders, {}), watcher);
    if (!best_iteration) return attempt;
    if (worker.workspace.comm().is_root()) orders.push_back(steps.order_for.of_refit(*best_iteration + 1));
    broadcast_value(worker.workspace.comm(), orders);
    watcher.after_round = nullptr;  // the history is that of the fit which chose the round
  }
  watcher.take_model = [&](const FitState& fit, Model model) {
    FinalFit& result = attempt.value.emplace(
        describe_final_fit(worker, fit, up_to_best_round(std::move(model), fit), steps));
    result.history = std::move(history);
    result.scores.best_iteration = best_iteration;
  };
  run_batch(worker, std::move(orders), watcher);
  return attempt;
}

Attempt<FinalFit> assemble(const Worker& plain, const FinalSteps& steps) {
  std::vector<WeightedModel> parts;
  FitOrder whole{.fold = all_rows, .params = steps.recipe.members[0].params};
  for (const Recipe::Member& member : steps.recipe.members) {
    std::map<int, Model> by_fold;  // they end in any order
    const auto keep = [&](const FitState& fit, Model model) {
      by_fold[fit.order.fold] = up_to_best_round(std::move(model), fit);
    };
    if (const auto failure = run_folds(plain, steps.order_for, member.candidate, member.folds,
                                       {.take_model = keep, .needs_margins = false}))
      return {.failure = *failure};
    for (auto& [fold, model] : by_fold)
      parts.push_back({std::move(model), member.weight / static_cast<double>(by_fold.size())});
    whole.params.category_statistics =
        std::max(whole.params.category_statistics, member.params.category_statistics);
  }

  // New rows get the statistics of all training rows.
  const BinnedTable& table = plain.pool.table();
  const Folds& folds = table.folds();
  std::optional<StatisticWorker> twin;
  const Worker& worker =
      table.has_statistics(whole.params) ? twin.emplace(plain, whole.params, folds.train).worker() : plain;
  const TrainingRows& rows = worker.pool.rows();
  Model model = merge_models(std::move(parts), rows);
  const bool is_scored = folds.rows.test + folds.rows.validation > 0;
  const FitRowMasks masks{folds.train, folds.test};
  const FitState fit{whole,
                     whole.params,
                     masks,
                     model.link(),
                     is_scored ? margins_of_model(worker.workspace, rows, model) : std::span<const float>(),
                     0,
                     rows};
  return {describe_final_fit(worker, fit, std::move(model), steps)};
}

}  // namespace

Attempt<FinalFit> run_final_fit(const Worker& worker, const FinalSteps& steps) {
  return steps.recipe.is_ensemble() ? assemble(worker, steps) : refit_winner(worker, steps);
}

Attempt<PredictedRows> predict_out_of_fold(const Worker& worker, const Recipe& recipe,
                                           const OrderSource& order_for) {
  const BinnedTable& table = worker.pool.table();
  PredictedRows rows;
  std::vector<double> means;
  for (const Recipe::Member& member : recipe.members) {
    RowCollector collector(table.data(), table.folds().count);
    const auto collect = [&](const FitState& fit) {
      collector.add(table.scored(fit.link, fit.margins, fit.rows.held_out, fit.params), fit.order.fold);
    };
    if (const auto failure =
            run_folds(worker, order_for, member.candidate, every_fold(worker), {.at_milestone = collect}))
      return {.failure = *failure};
    rows = collector.take(/*with_folds=*/true);
    if (recipe.members.size() == 1) return {std::move(rows)};
    means.resize(rows.margins.size());
    for (size_t at = 0; at < means.size(); ++at)
      means[at] += member.weight * rows.links[rows.folds[at % rows.folds.size()]].score_of(rows.margins[at]);
  }
  std::ranges::transform(means, rows.margins.begin(), [](double mean) { return static_cast<float>(mean); });
  for (Link& link : rows.links) std::tie(link.trees, link.centre) = std::pair(1, 0);
  return {std::move(rows)};
}

Attempt<std::vector<Model>> fold_models(const Worker& worker, int64_t candidate,
                                        const OrderSource& order_for) {
  std::vector<Model> models(worker.pool.table().folds().count);
  const auto keep = [&](const FitState& fit, Model model) {
    models[fit.order.fold] =
        with_its_origin(up_to_best_round(std::move(model), fit), worker.pool.context().job);
  };
  if (const auto failure = run_folds(worker, order_for, candidate, every_fold(worker), {.take_model = keep}))
    return {.failure = *failure};
  return {std::move(models)};
}

}  // namespace coppice
