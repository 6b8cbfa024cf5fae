#include "engine/engine.h"

#include "base/error.h"
#include "device/choose_device.h"
#include "engine/search_checks.h"
#include "scheduler/coordinator.h"

namespace coppice {
namespace {

void warn_of_idle_keys(const Job& job, Log& log) {
  if (job.search && !job.search->refit && !(job.data.test.empty() && job.data.validation.empty()))
    log.warn("with search.refit off there is no model to score on data.test or data.validation");
  if (job.search && job.search->oof_predictions && !job.run.predictions)
    log.warn("search.oof_predictions has no effect, because run.predictions is none");
}

// Each stage takes what the one before gave: candidates, rows, teams, checked searches, and then their
// scores.
JobResult run_stages(const JobContext& all, const TableSource& source, const SearchOptions& options,
                     Observer& observer, Log& log) {
  Comm& world = all.comm;
  const Job& job = all.job;
  PlannedFits planned{std::make_shared<const Candidates>(planned_candidates(job, log))};
  planned.groups = plan_fits(job, *planned.candidates);

  auto reading = std::make_unique<ReadingNotice>(observer);
  TableLoader loader(all, source, planned.groups, observer, log);

  const Stopwatch since_reading;
  std::optional<Comm> own_team;
  if (const int ranks = loader.report().team_ranks; ranks < world.size())
    own_team = world.split(world.rank() / ranks);
  const JobContext team{own_team ? *own_team : world, all.device, all.placement, job, all.stop};
  const std::unique_ptr<DeviceReducer> link = connect_team(all.device, team.comm);

  SearchSurvey survey = survey_searches(team, loader.table(), planned.groups, log);
  std::optional<JobState> state;
  world.agree([&] {
    observer.on_searches(survey.searches);
    if (!world.is_root()) return;
    state.emplace(job, survey.searches, std::move(survey.keys),
                  options.open_checkpoint ? options.open_checkpoint(survey.identity) : Checkpoint(),
                  most_held_bytes(job, all.memory_bytes()), since_reading, observer);
  });
  reading.reset();

  Scheduler scheduler(world, team, planned.groups, loader, observer, log);
  std::optional<Coordinator> coordinator;
  const auto take_result = [&] {
    TrainingReport training{.histogram_pool_bytes = scheduler.histogram_pool_bytes(),
                            .team_traffic = own_team ? own_team->traffic() : Traffic()};
    if (!coordinator) return JobResult{{}, scheduler.stop(), loader.report(), training, log.warnings()};
    training.search_seconds = coordinator->search_seconds();
    training.refit_seconds = coordinator->refit_seconds() + scheduler.winner_seconds();
    training.checkpoint_seconds = state->checkpoint_seconds();
    return JobResult{std::move(survey.searches), scheduler.stop(), loader.report(), training, log.warnings()};
  };
  try {
    if (world.is_root()) {
      scheduler.start(*state);
      coordinator.emplace(job, planned, scheduler, *state, observer, log).run(options.strategy);
      scheduler.finish(std::ranges::count(survey.searches, Status::stopped, &SearchResult::status) > 0);
    } else {
      scheduler.follow();
    }
  } catch (const std::exception&) {
    observer.on_failure(take_result());
    throw;
  }
  return take_result();
}

}  // namespace

JobResult run_search(const Job& job, const TableSource& source, const SearchOptions& options) {
  Comm alone = Comm::alone();
  Comm& world = options.comm != nullptr ? *options.comm : alone;
  world.set_timeout_seconds(job.run.collective_timeout_seconds);
  Observer nobody;
  Observer& observer = options.observer != nullptr ? *options.observer : nobody;
  Log log(std::bind_front(&Observer::on_log, &observer));
  warn_of_idle_keys(job, log);
  if (job.init_from && !job.start)
    throw InputError("model.init_from is set, but the caller has not loaded Job::start");
  if (job.start && job.search)
    log.warn("the folds' scores are too good for any rows that model.init_from has learnt from");

  const Placement placement =
      options.placement != nullptr ? *options.placement : find_placement(world, job.run.threads, log);
  const std::unique_ptr<Device> own_device =
      options.device != nullptr ? nullptr : choose_device(world, placement, job.run, log);

  StopToken stop(options.stop);
  const std::optional<double> limit = job.run.time_limit_seconds;
  if (limit) stop.set_deadline(*limit - options.seconds_spent, StopCause::time_limit);
  // Every run repeats the SQL step. If the limit fell within it, it starts again, so that the run has time to
  // train.
  const TableSource timed_source = [&](const Reading& reading, InputRole role) {
    Input input = source(reading, role);
    if (job.data.sql_per_file && stop.is_past_deadline())
      stop.set_deadline(limit.value(), StopCause::time_limit);
    return input;
  };
  return run_stages({world, own_device ? *own_device : *options.device, placement, job, stop}, timed_source,
                    options, observer, log);
}

}  // namespace coppice
