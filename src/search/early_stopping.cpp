#include "search/early_stopping.h"

#include <algorithm>
#include <cmath>

namespace coppice {

RowRoles rows_of_fit(Comm& comm, const Job& job, const BinnedTable& table, const Params& params, int fold) {
  const Folds& folds = table.folds();
  RowRoles rows = fold == all_rows ? RowRoles{folds.train, folds.test}
                                   : RowRoles{folds.fitted(fold), folds.held_out(fold)};
  rows.is_watching = job.type == ModelType::boosting && params.early_stopping_rounds > 0;
  if (!rows.is_watching) return rows;

  const bool scored_on_validation =
      fold != all_rows && job.fold_kind(table.data().schema.task) == FoldKind::validation;
  if (folds.rows.validation > 0 && !scored_on_validation) {
    rows.watched = folds.validation;
  } else {
    rows.watched = carve_validation(comm, job, table.data(), rows.trained, params.validation_fraction);
    std::ranges::transform(rows.trained, rows.watched, rows.trained.begin(), std::greater());
  }
  return rows;
}

std::vector<EvalMetric> eval_metrics_of(const Params& params, Task task) {
  return params.eval_metrics.empty() ? std::vector{default_eval_metric(task)} : params.eval_metrics;
}

EarlyStopping::EarlyStopping(const Params& params, Task task)
    : metric_(eval_metrics_of(params, task).back()), patience_(params.early_stopping_rounds) {}

void EarlyStopping::observe(Comm& comm, int threads, const ScoredRows& watched, int rounds) {
  const double value = evaluate(comm, threads, watched, {&metric_, 1})[0];
  const double loss = is_ranking(metric_) ? -value : value;
  if (std::isnan(loss) || (best_rounds_ > 0 && loss >= least_loss_)) return;
  least_loss_ = loss;
  best_rounds_ = rounds;
  best_margins_.assign(watched.margins.begin(), watched.margins.end());
}

}  // namespace coppice
