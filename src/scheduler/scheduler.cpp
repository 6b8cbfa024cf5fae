#include "scheduler/scheduler.h"

#include "comm/bytes.h"
#include "fit/decision.h"
#include "scheduler/remote_queue.h"
#include "scheduler/team_worker.h"

namespace coppice {

void Scheduler::follow() {
  for (;;) {
    if (world_.rank() >= team_.comm.size()) work_for_rank_zero();
    const Step step = announce({});
    switch (step.kind) {
      case Step::Kind::train:
        train_own_team(nullptr);
        break;
      case Step::Kind::fit_winner:
        fit_winner_together(step);
        break;
      case Step::Kind::fit_fold_models:
        fit_fold_models_together(step);
        break;
      case Step::Kind::load:
        loader_.load(static_cast<int>(step.number));
        break;
      case Step::Kind::resume:
        break;
      case Step::Kind::end:
        stop_ = static_cast<StopCause>(step.number);
        return;
    }
  }
}

// Returns rank 0's step. The other teams hear only of those that are for all.
Scheduler::Step Scheduler::announce(Step step) {
  if (world_.rank() < team_.comm.size()) broadcast_value(team_.comm, step);
  if (step.is_for_all_teams() && teams() > 1) broadcast_value(world_, step);
  return step;
}

void Scheduler::work_for_rank_zero() {
  std::optional<RemoteQueue> queue;
  if (team_.comm.is_root()) queue.emplace(world_, team_.comm.size(), team_.job);
  train_own_team(queue ? &*queue : nullptr);
  if (queue) queue->sign_off();
}

void Scheduler::train_own_team(WorkQueue* queue) {
  TeamWorker worker(team_, loader_.table(), groups_with(planned_, max_bin()), queue, teams());
  worker.run();
  histogram_pool_bytes_ = std::max(histogram_pool_bytes_, worker.pool_bytes());
}

// Each run has workspaces of its own, which are gone before the observer writes its files.
template <class Run>
auto Scheduler::on_own_team(const Step& step, bool by_fold, const Run& run) {
  const Stopwatch watch;
  BinnedTable& table = loader_.table();
  Log unheard;
  table.prepare_search(team_.comm, team_.job, step.number, unheard);
  std::vector<FitGroup> groups;
  groups.reserve(step.recipe.members.size());
  for (const Recipe::Member& member : step.recipe.members) groups.push_back(group_of(member.params, 0));
  const int fits_at_once = by_fold && team_.job.type == ModelType::boosting ? table.folds().count : 1;
  WorkspacePool pool(team_, table, plan_resources(team_, table, groups, fits_at_once, Fitting::results));
  histogram_pool_bytes_ = std::max(histogram_pool_bytes_, pool.plan().pool_bytes());
  auto attempt = run(Worker{pool, pool.whole_rank(), queue_.get(), 0, pool.plan().fits_together});
  winner_seconds_ += watch.seconds();
  return attempt;
}

WinnerResult Scheduler::fit_winner_together(const Step& step) {
  const auto unfinished = [](const std::string& failure) {
    return WinnerResult{failure.empty() ? Status::stopped : Status::failed, failure};
  };
  WinnerResult result{Status::done};
  Decision decision{team_.job.threshold};
  if (needs_out_of_fold(team_.job)) {
    auto rows = on_own_team(step, true, [&](const Worker& worker) {
      return predict_out_of_fold(worker, step.recipe, order_for_);
    });
    if (!rows.value) return unfinished(rows.failure);
    decision = fit_decision(team_.comm, team_.job, loader_.table(), *rows.value);
    for (Link& link : rows.value->links)
      std::tie(link.threshold, link.calibration) = std::tie(decision.threshold, decision.calibration);
    if (has_oof_predictions(team_.job) && !observer_.take_out_of_fold(team_.comm, step.number, *rows.value))
      result.out_of_fold = gather_rows(team_.comm, *rows.value);
  }
  if (!has_final_fit(team_.job)) return result;

  const std::string opening = in_search(loader_.table().data().search_names().at(step.number));
  Log own_log([&](Log::Level, const std::string& text) { log_.warn(opening + text); });
  const auto inspect = [&](const FittedRows& rows) { observer_.on_fitted_rows(rows); };
  auto fit = on_own_team(step, false, [&](const Worker& worker) {
    return run_final_fit(worker, {step.recipe, order_for_, decision, inspect, own_log});
  });
  if (!fit.value) return unfinished(fit.failure);
  result.scores = fit.value->scores;
  if (observer_.take_final_fit(team_.comm, step.number, *fit.value)) return result;
  fit.value->test_rows = gather_rows(team_.comm, fit.value->test_rows);
  result.final_fit = std::move(fit.value);
  return result;
}

Attempt<std::vector<Model>> Scheduler::fit_fold_models_together(const Step& step) {
  return on_own_team(step, true, [&](const Worker& worker) {
    return fold_models(worker, step.recipe.members[0].candidate, order_for_);
  });
}

void Scheduler::start(JobState& state) {
  state_ = &state;
  queue_ = std::make_unique<RootQueue>(world_, team_.comm.size(), team_.job, state);
  queue_->gather();
}

bool Scheduler::use_table(int wanted_bins) {
  if (groups_with(planned_, wanted_bins).empty())
    throw std::invalid_argument("a strategy asks for a max_bin that none of the job's candidates has");
  Comm alone = Comm::alone();
  if (must_stop(alone, team_.stop, queue_.get())) return false;
  if (wanted_bins == max_bin()) return true;
  queue_->dismiss();
  state_->sync();
  announce({Step::Kind::load, wanted_bins});
  loader_.load(wanted_bins);
  queue_->gather();
  return true;
}

bool Scheduler::train(std::vector<FitTask> tasks, bool keeps_rounds) {
  queue_->assign(std::move(tasks), keeps_rounds);
  announce({Step::Kind::train});
  train_own_team(queue_.get());
  // The other teams' last reports may complete the work.
  if (queue_->stop() != StopCause::none) queue_->dismiss();
  return queue_->is_over();
}

void Scheduler::resume() {
  queue_->dismiss();
  announce({Step::Kind::resume});
  start(*state_);
}

WinnerResult Scheduler::fit_winner(size_t search, const Recipe& recipe, OrderSource order_for) {
  order_for_ = std::move(order_for);
  return fit_winner_together(announce({Step::Kind::fit_winner, static_cast<int64_t>(search), recipe}));
}

Attempt<std::vector<Model>> Scheduler::fit_fold_models(size_t search, const Recipe& recipe,
                                                       OrderSource order_for) {
  order_for_ = std::move(order_for);
  return fit_fold_models_together(
      announce({Step::Kind::fit_fold_models, static_cast<int64_t>(search), recipe}));
}

void Scheduler::finish(bool is_unfinished) {
  queue_->dismiss();
  if (is_unfinished) {
    state_->sync();
    stop_ = queue_->stop();
  }
  announce({Step::Kind::end, static_cast<int64_t>(stop_)});
}

}  // namespace coppice
