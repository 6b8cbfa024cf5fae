#include "search/final_fit.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/out_of_bag.h"
#include "search/workshop.h"

namespace coppice {
namespace {

NamedScores named_scores(const JobContext& context, const ScoredRows& rows) {
  std::vector<Scorer> scorers = context.job.search ? context.job.search->scoring : std::vector<Scorer>();
  for (const Scorer usual : usual_scorers(rows.link.task)) {
    if (std::ranges::find(scorers, usual) == scorers.end()) scorers.push_back(usual);
  }
  const std::vector<double> values = score(context.comm, context.placement.threads, rows, scorers);
  NamedScores named;
  for (size_t i = 0; i < scorers.size(); ++i) named.emplace_back(scorers[i], values[i]);
  return named;
}

TestRows collect_test_rows(const Slab& slab, const ScoredRows& test) {
  TestRows collected;
  std::vector<int32_t> local_rows;
  for_each_row(slab, [&](int32_t row, int64_t global_row) {
    if (test.selected[row] == 0) return;
    local_rows.push_back(row);
    collected.global_rows.push_back(global_row);
    collected.labels.push_back(test.labels[row]);
  });
  collected.margins.reserve(local_rows.size() * test.link.outputs());
  for (int64_t output = 0; output < test.link.outputs(); ++output) {
    for (const int32_t row : local_rows) collected.margins.push_back(test.margins[output * slab.rows + row]);
  }
  return collected;
}

void extend_history(const JobContext& context, const BinnedTable& table, Fits& fits, History& history) {
  const std::span<const float> margins = fits.margins(0, 0);
  const auto on = [&](const RowMask& rows) {
    return evaluate(context.comm, context.placement.threads, table.scored(fits.link(0), margins, rows),
                    history.metrics);
  };
  history.train.push_back(on(table.folds().train));
  if (table.folds().rows.validation > 0) history.validation.push_back(on(table.folds().validation));
}

void refuse_divergence(Comm& comm, Fits& fits) {
  const std::span<const float> margins = fits.margins(0, 0);
  const bool overflowed = !std::ranges::all_of(margins, [](float margin) { return std::isfinite(margin); });
  if (comm.max(overflowed || fits.diverged(0) ? 1 : 0) > 0) {
    throw InputError(
        "the fit diverged: its predictions left the range of float32. Lower learning_rate, or scale "
        "down the targets or weights");
  }
}

// Unweighted accuracy or R^2, as scikit-learn has it.
double out_of_bag_score(const JobContext& context, const BinnedTable& table, const FitRequest& request,
                        const Model& model, Log& log) {
  const int threads = context.placement.threads;
  const OutOfBag bag = out_of_bag(context.comm, table.training(), request, model, threads);
  const int64_t uncovered = table.folds().rows.train - context.comm.sum(std::ranges::count(bag.covered, 1));
  if (uncovered > 0) {
    log.warn(fmt::format("oob_score leaves out {} that every tree drew; raise n_estimators",
                         count_text(uncovered, "row")));
  }
  const Scorer scorer = default_scorer(model.schema.task);
  return score(context.comm, threads, {bag.link, bag.margins, table.data().labels, {}, bag.covered},
               {&scorer, 1})[0];
}

void score_held_out_rows(const JobContext& context, const BinnedTable& table, Fits& fits, FinalFit& result) {
  const Folds& folds = table.folds();
  const std::span<const float> margins = fits.margins(0, 0);
  if (folds.rows.validation > 0) {
    result.validation_scores = named_scores(context, table.scored(fits.link(0), margins, folds.validation));
  }
  if (folds.rows.test == 0) return;
  const ScoredRows test = table.scored(fits.link(0), margins, folds.test);
  result.test_scores = named_scores(context, test);
  if (table.training().has_classes())
    result.report = classification_report(context.comm, context.placement.threads, test);
  result.test_rows = collect_test_rows(table.data().slab, test);
}

}  // namespace

void run_final_fit(const JobContext& context, const BinnedTable& table, const Params& params,
                   const ProgressSink& sink, Log& log, Outcome& outcome) {
  const Job& job = context.job;
  const Task task = table.data().schema.task;
  const Folds& folds = table.folds();
  const FitGroup group{params, {Variant::of(params)}};
  const ResourcePlan plan = plan_resources(context, table, {&group, 1}, 1);
  Workshop workshop(context, table, plan);

  RowMask unseen = folds.test;
  std::ranges::transform(unseen, folds.validation, unseen.begin(), std::bit_or());
  const FitRequest request{params, group.variants, folds.train, unseen, true, plan.model_bytes};
  const std::unique_ptr<Fits> fits = workshop.start(workshop.whole_rank(), {request});

  FinalFit result;
  const bool boosting = job.type == ModelType::boosting;
  if (boosting)
    result.history.metrics =
        params.eval_metrics.empty() ? std::vector{default_eval_metric(task)} : params.eval_metrics;
  for (int rounds = 0; rounds < params.n_estimators && !fits->diverged(0);) {
    rounds += std::min(params.n_estimators - rounds, fits->rounds_per_stride());
    fits->grow_to(rounds);
    if (boosting) extend_history(context, table, *fits, result.history);
    sink({.phase = Progress::Phase::final_fit,
          .fraction = static_cast<double>(rounds) / params.n_estimators,
          .fits_done = rounds == params.n_estimators ? 1 : 0,
          .fits = 1});
  }
  if (boosting) refuse_divergence(context.comm, *fits);

  score_held_out_rows(context, table, *fits, result);
  result.model = fits->take_model(0);
  result.model.threshold = job.threshold;
  result.model.job = to_yaml(job, task);
  if (params.oob_score) result.oob_score = out_of_bag_score(context, table, request, result.model, log);
  outcome.trees_grown += fits->trees_grown();
  outcome.histogram_pool_bytes = std::max(outcome.histogram_pool_bytes, plan.pool_bytes());
  outcome.final_fit = std::move(result);
}

}  // namespace coppice
