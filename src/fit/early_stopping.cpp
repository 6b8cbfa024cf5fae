#include "fit/early_stopping.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "config/stopping_scorer.h"
#include "fit/round_scores.h"

namespace coppice {
namespace {

// Collective. A ranking score needs rows of each class.
bool is_defined_on(Comm& comm, const TrainingRows& rows, const RowMask& watched, Scorer scorer) {
  if (!is_curve_area(scorer)) return true;
  const std::vector<double> weights =
      weight_by_class(comm, rows.labels, weights_within(rows, watched), std::max(rows.classes(), 2));
  return std::ranges::min(weights) > 0;
}

}  // namespace

FitRowMasks rows_of_fit(Comm& comm, const Job& job, const BinnedTable& table, const Params& params,
                        int fold) {
  const Folds& folds = table.folds();
  FitRowMasks rows = fold == all_rows ? FitRowMasks{folds.train, folds.test}
                                      : FitRowMasks{folds.fitted(fold), folds.held_out(fold)};
  rows.is_watching = job.type == ModelType::boosting && params.early_stopping_rounds > 0;
  if (!rows.is_watching) return rows;

  const bool scored_on_validation =
      fold != all_rows && job.fold_kind(table.data().schema.task) == FoldKind::validation;
  if (job.is_auto() && fold != all_rows) {
    rows.watched = rows.held_out;
  } else if (folds.rows.validation > 0 && !scored_on_validation) {
    rows.watched = folds.validation;
  } else {
    SetAside sides = carve_validation(comm, job, table.data(), rows.trained, params.validation_fraction);
    rows.watched = std::move(sides.taken);
    rows.trained = std::move(sides.left);
    rows.too_late = sides.too_late;
  }
  const std::optional<Scorer> scorer = params.eval_metrics.empty() ? stopping_scorer(job) : std::nullopt;
  if (scorer && is_defined_on(comm, table.training(), rows.watched, *scorer)) rows.followed = scorer;
  return rows;
}

std::vector<EvalMetric> eval_metrics_of(const Params& params, Task task) {
  return params.eval_metrics.empty() ? std::vector{default_eval_metric(objective_of(task, params.objective),
                                                                       params.tweedie_variance_power)}
                                     : params.eval_metrics;
}

EarlyStopping::EarlyStopping(const Params& params, Task task, std::optional<Scorer> followed)
    : metric_(eval_metrics_of(params, task).back()),
      followed_(followed),
      patience_(params.early_stopping_rounds) {}

void EarlyStopping::observe(Workspace& workspace, FitSlot slot, const ScoredRows& watched, int rounds) {
  const RoundScores scores(workspace, slot, watched.link, {&metric_, followed_ ? 0U : 1U}, followed_);
  const double value = scores.on(watched)[0];
  const double loss = followed_ || is_higher_better(metric_) ? -value : value;
  if (std::isnan(loss) || (best_rounds_ > 0 && loss >= least_loss_)) return;
  least_loss_ = loss;
  best_rounds_ = rounds;
  best_margins_.assign(scores.margins().begin(), scores.margins().end());
  holder_ = scores.summer();
  if (holder_ != nullptr) holder_->remember_margins(slot);
}

std::span<const float> EarlyStopping::best_margins(FitSlot slot) {
  if (holder_ != nullptr) {
    const std::span<const float> margins = std::exchange(holder_, nullptr)->remembered_margins(slot);
    best_margins_.assign(margins.begin(), margins.end());
  }
  return best_margins_;
}

}  // namespace coppice
