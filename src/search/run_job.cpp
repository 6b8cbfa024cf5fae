#include "search/run_job.h"

#include "search/crew.h"
#include "search/director.h"
#include "search/search_survey.h"

namespace coppice {

void run_job(const JobContext& context, const JobHooks& hooks, Log& log, JobOutcome& outcome) {
  Comm& world = context.comm;
  const Job& job = context.job;
  if (job.search && !job.search->refit && !(job.data.test.empty() && job.data.validation.empty()))
    log.warn("with search.refit off there is no model to score on data.test or data.validation");
  if (job.search && job.search->oof_predictions && !job.run.predictions)
    log.warn("search.oof_predictions has no effect, because run.predictions is none");

  const std::vector<FitGroup> groups = plan_fits(job);
  std::optional<NothingToSave> reading(std::in_place, world);
  TableSupply supply(context, groups, hooks.progress, log, outcome);
  hooks.check_query_files(supply.query_files());

  std::optional<Comm> own_team;
  if (outcome.team_ranks < world.size()) own_team = world.split(world.rank() / outcome.team_ranks);
  const JobContext team{own_team ? *own_team : world, context.device, context.placement, job};
  const std::unique_ptr<DeviceReducer> link = hooks.connect(team.comm);

  SearchSurvey survey = survey_searches(team, supply.table(), groups, log, outcome);
  std::optional<Ledger> ledger;
  world.agree([&] {
    if (!world.is_root()) return;
    ledger.emplace(job, hooks.open_checkpoint(survey.identity), std::move(survey.keys),
                   most_held_bytes(context.memory_bytes()), outcome, hooks.progress);
  });
  reading.reset();

  Crew crew(world, team, groups, supply, hooks, log, outcome);
  if (world.is_root()) {
    direct_job(job, groups, crew, *ledger, hooks, log, outcome);
  } else {
    crew.follow();
  }
  if (own_team) outcome.team_traffic = own_team->traffic();
}

}  // namespace coppice
