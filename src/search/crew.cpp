#include "search/crew.h"

#include "search/outpost.h"
#include "search/search_survey.h"
#include "search/trainer.h"

namespace coppice {
namespace {

// Collective. Every rank gets the value of the first.
template <class T>
T of_first_rank(Comm& comm, const T& value) {
  ByteWriter writer;
  writer.put(value);
  Bytes bytes = writer.take();
  comm.broadcast(bytes);
  return ByteReader(bytes).get<T>();
}

}  // namespace

void Crew::follow() {
  const bool is_with_rank_zero = world_.rank() < team_.comm.size();
  for (bool has_ended = false; !has_ended;) {
    Step step;
    if (is_with_rank_zero) {
      step = of_first_rank(team_.comm, step);
    } else {
      work_for_rank_zero();
    }
    if (step.is_for_all_teams() && teams() > 1) step = of_first_rank(world_, step);
    take(step);
    has_ended = step.kind == Step::Kind::end;
  }
}

void Crew::work_for_rank_zero() {
  std::optional<Outpost> outpost;
  if (team_.comm.is_root()) outpost.emplace(world_, team_.comm.size(), team_.job);
  train_own_team(outpost ? &*outpost : nullptr);
  if (outpost) outpost->sign_off();
}

void Crew::announce(const Step& step) {
  of_first_rank(team_.comm, step);
  if (step.is_for_all_teams() && teams() > 1) of_first_rank(world_, step);
  take(step);
}

void Crew::take(const Step& step) {
  switch (step.kind) {
    case Step::Kind::train:
      train_own_team(dispatcher_.get());
      break;
    case Step::Kind::conclude:
      conclude_own_team(step.number, step.winner);
      break;
    case Step::Kind::load:
      supply_.load(static_cast<int>(step.number));
      break;
    case Step::Kind::end:
      outcome_.stop = static_cast<StopCause>(step.number);
      break;
  }
}

void Crew::train_own_team(Liaison* liaison) {
  Trainer trainer(team_, supply_.table(), groups_with(groups_, max_bin()), liaison);
  trainer.run();
  outcome_.histogram_pool_bytes = std::max(outcome_.histogram_pool_bytes, trainer.pool_bytes());
}

void Crew::conclude_own_team(size_t search, int64_t winner) {
  const Job& job = team_.job;
  Outcome& outcome = outcome_.searches[search];
  BinnedTable& table = supply_.table();
  const FitGroup group = group_of(job, winner);
  // Each has a workshop of its own, which is gone before the files are written.
  const auto attempt = [&](int64_t fits, const auto& run) {
    const Stopwatch watch;
    Log unheard;
    table.choose_search(team_.comm, job, search, unheard);
    Workshop workshop(team_, table, plan_resources(team_, table, {&group, 1}, fits, Fitting::results));
    outcome_.histogram_pool_bytes = std::max(outcome_.histogram_pool_bytes, workshop.plan().pool_bytes());
    auto result =
        run(Worker{workshop, workshop.whole_rank(), dispatcher_.get(), 0, workshop.plan().fits_together});
    outcome_.seconds.refit += watch.seconds();
    if (!result.failure.empty()) {
      outcome.status = Status::failed;
      outcome.failure = result.failure;
    }
    return std::move(result.value);
  };

  if (has_oof_predictions(job)) {
    const std::optional<PredictedRows> rows =
        attempt(outcome.folds, [&](const Worker& worker) { return predict_out_of_fold(worker, order_for_); });
    if (!rows) return;
    hooks_.keep_out_of_fold(team_.comm, search, *rows);
  }
  if (has_final_fit(job)) {
    Log own_log([&](Log::Level, const std::string& text) { log_.warn(in_search(outcome.name) + text); });
    const std::optional<FinalFit> fit =
        attempt(1, [&](const Worker& worker) { return run_final_fit(worker, order_for_, own_log); });
    if (!fit) return;
    outcome.model_digest = hooks_.keep_final_fit(team_.comm, search, *fit);
    outcome.final_scores = fit->scores;
  }
  outcome.status = Status::done;
}

void Crew::assemble(Ledger& ledger) {
  ledger_ = &ledger;
  dispatcher_ = std::make_unique<Dispatcher>(world_, team_.comm.size(), team_.job, ledger);
  dispatcher_->gather();
}

bool Crew::use_table(int wanted_bins) {
  Comm alone = Comm::alone();
  if (must_stop(alone, dispatcher_.get())) return false;
  if (wanted_bins == max_bin()) return true;
  dispatcher_->dismiss();
  ledger_->sync();
  announce({Step::Kind::load, wanted_bins});
  dispatcher_->gather();
  return true;
}

bool Crew::train(std::vector<Errand> errands, bool keeps_rounds) {
  dispatcher_->assign(std::move(errands), keeps_rounds);
  announce({Step::Kind::train});
  // The other teams' last reports may complete the work.
  if (dispatcher_->stop() != StopCause::none) dispatcher_->dismiss();
  return dispatcher_->is_over();
}

bool Crew::conclude(size_t search, int64_t winner, OrderSource order_for) {
  order_for_ = std::move(order_for);
  announce({Step::Kind::conclude, static_cast<int64_t>(search), winner});
  return outcome_.searches[search].status != Status::stopped;
}

void Crew::disband() {
  dispatcher_->dismiss();
  const bool is_unfinished = outcome_.status() == Status::stopped;
  if (is_unfinished) ledger_->sync();
  announce({Step::Kind::end, static_cast<int64_t>(is_unfinished ? dispatcher_->stop() : StopCause::none)});
}

}  // namespace coppice
