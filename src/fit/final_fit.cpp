#include "fit/final_fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ensemble/out_of_bag.h"
#include "fit/row_collector.h"
#include "metrics/summed_losses.h"

namespace coppice {
namespace {

Orders orders_for(const Worker& worker, const OrderSource& order_for, int first_fold, int end_fold) {
  Comm& team = worker.workspace.comm();
  Orders orders;
  for (int fold = first_fold; fold < end_fold && team.is_root(); ++fold)
    orders.push_back(order_for.of_fold(fold));
  broadcast_value(team, orders);
  return orders;
}

// The job as the model remembers it. How it was run has no bearing on the model, so it is left out.
std::string remembered_job(Job job, Task task) {
  Log unheard;
  job.run = parse_job("data: {train: any}", "defaults", {}, unheard).run;
  return to_yaml(job, task);
}

Model finished(Model model, const FitState& fit, const Job& job) {
  if (fit.rows.is_watching) model.trees.resize(static_cast<size_t>(fit.rounds) * fit.link.outputs());
  if (job.start) model.trees.insert(model.trees.begin(), job.start->trees.begin(), job.start->trees.end());
  model.threshold = job.threshold;
  model.job = remembered_job(job, fit.link.task);
  return model;
}

// Returns why a fit failed, or nothing if all ran, or an empty text if the job must stop.
std::optional<std::string> run_folds(const Worker& worker, const OrderSource& order_for, FitWatcher watcher) {
  const int folds = worker.pool.table().folds().count;
  std::string failure;
  watcher.on_failure = [&](const std::string& reason) { failure = reason; };
  for (int fold = 0; fold < folds; fold += worker.batch_size) {
    Orders orders = orders_for(worker, order_for, fold, std::min(folds, fold + worker.batch_size));
    if (!run_batch(worker, std::move(orders), watcher) || !failure.empty()) return failure;
  }
  return std::nullopt;
}

class FinalFitter {
 public:
  FinalFitter(const Worker& worker, Log& log)
      : comm_(worker.workspace.comm()),
        backend_(worker.workspace.backend()),
        threads_(worker.workspace.plan().threads),
        room_bytes_(worker.pool.plan().spare_bytes),
        job_(worker.pool.context().job),
        table_(worker.pool.table()),
        folds_(table_.folds()),
        log_(log) {}

  void extend_history(const RoundState& fit) {
    History& history = result_.history;
    const std::vector<EvalMetric> metrics = eval_metrics_of(fit.params, fit.link.task);
    const std::optional<Scorer>& followed = fit.rows.followed;
    if (history.metrics.empty()) {
      for (const EvalMetric metric : metrics) history.metrics.push_back(name_of(metric));
      if (followed) history.metrics.push_back(name_of(*followed));
    }
    auto* summer = followed || !can_evaluate_in_place(fit.link, metrics) ? nullptr : backend_.loss_summer();
    const std::span<const float> margins =
        summer != nullptr ? std::span<const float>() : backend_.margins(fit.slot);
    const auto on = [&](const RowMask& selected) {
      const ScoredRows rows = table_.scored(fit.link, margins, selected, fit.params);
      if (summer != nullptr)
        return evaluate_in_place(comm_, *summer, fit.slot, {rows.weights, selected}, metrics);
      std::vector<double> values = evaluate(comm_, threads_, rows, metrics);
      if (followed) values.push_back(score(comm_, threads_, rows, {&*followed, 1})[0]);
      return values;
    };
    history.train.push_back(on(fit.rows.trained));
    if (fit.rows.is_watching || folds_.rows.validation > 0)
      history.validation.push_back(on(fit.rows.is_watching ? fit.rows.watched : folds_.validation));
  }

  void note_stop(const FitState& fit) {
    if (fit.rows.is_watching) result_.scores.best_iteration = fit.rounds - 1;
  }

  std::optional<int> best_iteration() const { return result_.scores.best_iteration; }

  FinalFit finish(const FitState& fit, Model model, const RowInspector& inspect) {
    score_held_out_rows(fit);
    model = finished(std::move(model), fit, job_);
    warn_of_no_split(model);
    if (fit.params.oob_score) result_.scores.oob_score = out_of_bag_score(fit, model);
    inspect({comm_, threads_, room_bytes_, model, table_.training(), fit.rows.trained,
             folds_.rows.test > 0
                 ? std::optional(table_.scored(fit.link, fit.margins, folds_.test, fit.params))
                 : std::nullopt});
    result_.model = std::move(model);
    return std::move(result_);
  }

 private:
  void warn_of_no_split(const Model& model) const {
    if (std::ranges::any_of(model.trees, [](const Tree& tree) { return tree.nodes.size() > 1; })) return;
    log_.warn(fmt::format(
        "the model has no split, so it predicts the same for every row. The features or the label may be "
        "constant, or {}",
        job_.type == ModelType::boosting
            ? "the rows too few, or the weights or targets too small, for min_child_weight and gamma"
            : "the rows too few for min_samples_leaf, min_samples_split and min_impurity_decrease"));
  }

  NamedScores named_scores(const ScoredRows& rows) const {
    std::vector<Scorer> scorers = job_.search ? job_.search->scoring : std::vector<Scorer>();
    std::vector<Scorer> usual_ones = usual_scorers(rows.link.task);
    if (rows.link.outputs() > 1 && !has_classes(rows.link.task)) usual_ones.clear();
    usual_ones.insert(has_classes(rows.link.task) ? usual_ones.end() : usual_ones.begin(),
                      job_.default_scorer(rows.link.task));
    for (const Scorer usual : usual_ones) {
      if (std::ranges::find(scorers, usual) == scorers.end()) scorers.push_back(usual);
    }
    const std::vector<double> values = score(comm_, threads_, rows, scorers);
    NamedScores named;
    for (size_t i = 0; i < scorers.size(); ++i) named.emplace_back(scorers[i], values[i]);
    return named;
  }

  void score_held_out_rows(const FitState& fit) {
    FinalScores& scores = result_.scores;
    if (folds_.rows.validation > 0)
      scores.validation = named_scores(table_.scored(fit.link, fit.margins, folds_.validation, fit.params));
    const ScoredRows test = table_.scored(fit.link, fit.margins, folds_.test, fit.params);
    if (folds_.rows.test > 0) {
      scores.test = named_scores(test);
      if (table_.training().has_classes()) scores.report = classification_report(comm_, threads_, test);
    }
    if (!job_.run.predictions) return;
    RowCollector collector(table_.data(), 1);
    collector.add(test, 0);
    result_.test_rows = collector.take(/*with_folds=*/false);
  }

  // Unweighted accuracy or R^2, as scikit-learn has it.
  double out_of_bag_score(const FitState& fit, const Model& model) const {
    const FitRequest request{fit.params, fit.order.variants, fit.rows.trained};
    const OutOfBag bag = out_of_bag(comm_, table_.training(), request, model, threads_);
    const int64_t uncovered = folds_.rows.train - comm_.sum(std::ranges::count(bag.covered, 1));
    if (uncovered > 0) {
      log_.warn(fmt::format("oob_score leaves out {} that every tree drew; raise n_estimators",
                            count_text(uncovered, "row")));
    }
    const Scorer scorer = default_scorer(model.schema.task);
    return score(comm_, threads_, {bag.link, bag.margins, table_.data().labels, {}, bag.covered},
                 {&scorer, 1})[0];
  }

  Comm& comm_;
  Backend& backend_;
  int threads_;
  int64_t room_bytes_;
  const Job& job_;
  const BinnedTable& table_;
  const Folds& folds_;
  Log& log_;
  FinalFit result_;
};

}  // namespace

Attempt<FinalFit> run_final_fit(const Worker& worker, const OrderSource& order_for,
                                const RowInspector& inspect, Log& log) {
  Attempt<FinalFit> attempt;
  FinalFitter fitter(worker, log);
  const Job& job = worker.pool.context().job;
  const auto take_model = [&](const FitState& fit, Model model) {
    attempt.value = fitter.finish(fit, std::move(model), inspect);
  };
  FitWatcher watcher{.at_stop = [&](const FitState& fit) { fitter.note_stop(fit); },
                     .on_failure = [&](const std::string& reason) { attempt.failure = reason; }};
  if (job.type == ModelType::boosting)
    watcher.after_round = [&](const RoundState& fit) { fitter.extend_history(fit); };
  Orders orders = orders_for(worker, order_for, all_rows, all_rows + 1);

  if (is_refitted(job, orders[0].params)) {
    run_batch(worker, std::exchange(orders, {}), watcher);
    const std::optional<int> best_iteration = fitter.best_iteration();
    if (!best_iteration) return attempt;
    if (worker.workspace.comm().is_root()) orders.push_back(order_for.of_refit(*best_iteration + 1));
    broadcast_value(worker.workspace.comm(), orders);
    watcher.after_round = nullptr;  // the history is that of the fit which chose the round
  }
  watcher.take_model = take_model;
  run_batch(worker, std::move(orders), watcher);
  return attempt;
}

Attempt<PredictedRows> predict_out_of_fold(const Worker& worker, const OrderSource& order_for) {
  const BinnedTable& table = worker.pool.table();
  RowCollector collector(table.data(), table.folds().count);
  const auto collect = [&](const FitState& fit) {
    collector.add(table.scored(fit.link, fit.margins, fit.rows.held_out, fit.params), fit.order.fold);
  };
  if (const auto failure = run_folds(worker, order_for, {.at_stop = collect})) return {.failure = *failure};
  return {collector.take(/*with_folds=*/true)};
}

Attempt<std::vector<Model>> fold_models(const Worker& worker, const OrderSource& order_for) {
  std::vector<Model> models(worker.pool.table().folds().count);
  const auto keep = [&](const FitState& fit, Model model) {
    models[fit.order.fold] = finished(std::move(model), fit, worker.pool.context().job);
  };
  if (const auto failure = run_folds(worker, order_for, {.take_model = keep})) return {.failure = *failure};
  return {std::move(models)};
}

}  // namespace coppice
