#include "fit/running_fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "fit/held_out.h"

namespace coppice {
namespace {

constexpr const char* divergence =
    "the fit diverged: its predictions left the range of float32. Lower learning_rate, or scale down the "
    "targets or weights";

RowMask either(RowMask rows, const RowMask& more) {
  std::ranges::transform(rows, more, rows.begin(), std::bit_or());
  return rows;
}

}  // namespace

RunningFit::RunningFit(const Worker& worker, const FitOrder& order)
    : worker_(worker),
      job_(worker.pool.context().job),
      table_(worker.pool.table()),
      order_(order),
      params_(order.params),
      rows_(rows_of_fit(worker.workspace.comm(), job_, table_, params_, order.fold)) {
  if (rows_.is_watching) stopping_.emplace(params_, table_.data().schema.task, rows_.followed);
  if (job_.type == ModelType::boosting) return;
  if (order.fold == all_rows) {
    tracked_ = either(rows_.held_out, table_.folds().validation);
  } else if (order.is_scored && job_.search->return_train_score) {
    tracked_ = either(rows_.held_out, rows_.trained);
  }
}

FitRequest RunningFit::request(const FitWatcher& watcher) const {
  // A fold's trees are not kept. But a lone candidate is sure to be refitted, so if it could not be, it is
  // better to say so now.
  int64_t model_bytes = worker_.pool.plan().model_bytes;
  if (order_.fold != all_rows) {
    const int folds = table_.folds().count / table_.folds().repeats;
    if (folds > 1) model_bytes = model_bytes / folds * (folds - 1);
    if (!order_.is_sure_to_be_refitted) model_bytes = 0;
  }
  return {.params = params_,
          .variants = order_.variants,
          .trained = rows_.trained,
          .tracked = tracked_.empty() ? rows_.held_out : tracked_,
          .keeps_trees = watcher.take_model != nullptr,
          .needs_margins = watcher.needs_margins || stopping_.has_value(),
          .model_bytes = model_bytes,
          .saves_rounds = worker_.queue != nullptr,
          .saved_rounds = order_.saved.bytes};
}

void RunningFit::join(Fits& fits, size_t index) {
  fits_ = &fits;
  index_ = index;
  const UsableRounds usable = fits.usable_rounds(index);
  saved_rounds_ = usable.rounds;
  saved_bytes_ = usable.bytes;
}

int RunningFit::earliest_end() const {
  return stopping_ ? std::min(order_.rounds(), stopping_->last_round()) : order_.rounds();
}

double RunningFit::seconds_so_far() const {
  if (saved_rounds_ == 0) return seconds_;
  return seconds_ + order_.saved.seconds * std::min(round_, saved_rounds_) / saved_rounds_;
}

// Saved trees are loaded whole, and those of a fold may be more than the memory holds. So only the first are
// saved, and the others are grown again if the fit goes on.
uint64_t RunningFit::most_saved_bytes() const {
  const ResourcePlan& plan = worker_.pool.plan();
  if (order_.fold == all_rows) return std::numeric_limits<uint64_t>::max();
  return plan.replay_bytes / plan.fits_at_once();
}

void RunningFit::advance(int round, double seconds, const FitWatcher& watcher, FitReport& report) {
  if (round > saved_rounds_) seconds_ += seconds;
  report.work += order_.round_cost * (round - round_);
  round_ = round;
  const bool diverged = fits_->diverged(index_);
  if (!diverged && stopping_) {
    stopping_->observe(worker_.workspace, fits_->slot_of(index_, 0),
                       table_.scored(fits_->link(index_), {}, rows_.watched, params_), round);
  }
  if (!diverged && watcher.after_round)
    watcher.after_round({params_, rows_, fits_->link(index_), worker_.workspace, fits_->slot_of(index_, 0)});
  const bool has_room = saved_bytes_ + unsaved_bytes_ < most_saved_bytes();
  for (Bytes& tree : fits_->take_new_rounds(index_)) {
    if (has_room) unsaved_bytes_ += unsaved_.emplace_back(std::move(tree)).size();
  }

  const bool has_ended = diverged || round >= earliest_end();
  if (has_ended) fits_->end(index_);
  for (; !is_done() && (has_ended || next_milestone_rounds() == round); ++next_milestone_)
    pass(order_.milestones[next_milestone_], watcher, report);
  if (!is_done()) return;

  report.work += order_.round_cost * (order_.rounds() - round);
  ++report.fits_done;
  if (stopping_ && order_.fold == all_rows) report.best_rounds = stopping_->best_rounds();
  if (order_.keeps_rounds) {
    save(report.kept);
  } else if (saved_bytes_ > 0 || !order_.saved.bytes.empty()) {
    report.spent.push_back(order_.saved.key);
  }
  unsaved_.clear();
}

FitState RunningFit::state_at(const Milestone& milestone) {
  const Link link = fits_->link(index_);
  if (stopping_)
    return {order_,
            params_,
            rows_,
            link,
            stopping_->best_margins(fits_->slot_of(index_, 0)),
            stopping_->best_rounds(),
            worker_.pool.rows()};
  return {order_,
          params_,
          rows_,
          link,
          fits_->margins(index_, milestone.variant),
          fits_->rounds(index_),
          worker_.pool.rows()};
}

std::string RunningFit::failure_of(const FitState& state) const {
  if (stopping_ && state.rounds > 0) return "";
  if (fits_->diverged(index_)) return divergence;
  if (stopping_) {
    return fmt::format("{} is undefined on the rows that early stopping watches. Choose another eval_metric",
                       stopping_->metric_name());
  }
  if (order_.is_scored) return "";  // its scores will tell
  const bool overflowed =
      job_.type == ModelType::boosting &&
      !std::ranges::all_of(state.margins, [](float margin) { return std::isfinite(margin); });
  return worker_.workspace.comm().max(overflowed ? 1 : 0) > 0 ? divergence : "";
}

void RunningFit::pass(const Milestone& milestone, const FitWatcher& watcher, FitReport& report) {
  if (!order_.is_scored && !watcher.on_failure) return;
  const FitState state = state_at(milestone);
  const std::string failure = failure_of(state);
  if (order_.is_scored) {
    FoldScores scores = failure.empty() ? scores_of(state) : FoldScores{.failure = failure};
    scores.rounds = state.rounds;
    scores.fit_seconds = seconds_so_far();
    report.scores.push_back(
        {.candidate = milestone.candidate, .fold = order_.fold, .scores = std::move(scores)});
    if (order_.reports_held_out && failure.empty())
      report.scores.back().held_out = pack(gather_held_out(worker_.workspace.comm(), job_, table_, state));
  } else if (!failure.empty()) {
    watcher.on_failure(failure);
  } else {
    if (watcher.at_milestone) watcher.at_milestone(state);
    if (watcher.take_model) watcher.take_model(state, fits_->take_model(index_));
  }
}

FoldScores RunningFit::scores_of(const FitState& state) const {
  const std::vector<Scorer> scorers = scorers_of(job_, state.link.task);
  const auto score_on = [&](const RowMask& rows) {
    return score(worker_.workspace.comm(), worker_.workspace.plan().threads,
                 table_.scored(state.link, state.margins, rows, params_), scorers);
  };
  const Stopwatch watch;
  FoldScores scores{.test = score_on(rows_.held_out), .score_seconds = watch.seconds()};
  for (int half = 0; half < 2 && scores_halves(job_); ++half) {
    const Scorer scorer = choosing_scorer(job_, state.link.task);
    const RowMask rows = half_of(job_, table_, rows_.held_out, half);
    scores.test.push_back(score(worker_.workspace.comm(), worker_.workspace.plan().threads,
                                table_.scored(state.link, state.margins, rows, params_), {&scorer, 1})[0]);
  }
  if (job_.search->return_train_score) scores.train = score_on(rows_.trained);
  if (std::isnan(scores.test[0])) {
    scores.failure = fmt::format("{} is undefined on fold {}, or the fit diverged there", name_of(scorers[0]),
                                 order_.fold);
  }
  return scores;
}

// So a fit that ends within run.checkpoint_every is not saved at all, unless its trees are very large.
void RunningFit::save_if_due(size_t most_unsaved_bytes, FitReport& report) {
  if (since_saved_.seconds() >= job_.run.checkpoint_seconds || unsaved_bytes_ > most_unsaved_bytes)
    save(report.in_flight);
}

void RunningFit::save(std::vector<RoundsPiece>& pieces) {
  since_saved_.lap();
  if (unsaved_.empty()) return;
  Bytes& joined = pieces.emplace_back(RoundsPiece{order_.saved.key, saved_bytes_, seconds_so_far()}).bytes;
  joined.reserve(unsaved_bytes_);
  for (const Bytes& tree : std::exchange(unsaved_, {})) joined.insert(joined.end(), tree.begin(), tree.end());
  saved_bytes_ += std::exchange(unsaved_bytes_, 0);
}

}  // namespace coppice
