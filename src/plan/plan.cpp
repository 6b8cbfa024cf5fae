#include "plan/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "search/ensemble_choice.h"
#include "search/strategy.h"
#include "table/open_table.h"

namespace coppice {
namespace {

// Which disks other ranks would see is not known here, so they are taken to see all files.
std::vector<PlannedReader> plan_readers(const Table& table, int ranks, int ranks_here) {
  std::vector<ReadRun> runs = table.read_runs();
  if (ranks != ranks_here) {
    runs.clear();
    const int64_t share = divide_up<int64_t>(table.rows(), ranks);
    for (int rank = 0; rank < ranks && rank * share < table.rows(); ++rank) {
      runs.push_back({{rank * share, std::min(table.rows(), (rank + 1) * share)}, rank});
    }
  }
  std::vector<PlannedReader> readers(ranks);
  for (const ReadRun& run : runs) {
    PlannedReader& reader = readers.at(run.rank);
    reader.rows += run.rows.size();
    for (std::string& name : table.file_names(run.rows)) {
      if (reader.files.empty() || reader.files.back() != name) reader.files.push_back(std::move(name));
    }
  }
  return readers;
}

int64_t scaled(int64_t rows, const std::optional<Input>& input) {
  return input ? std::llround(static_cast<double>(rows) * input->scale) : rows;
}

std::string team_reason(const MemoryModel& model, int team, int ranks) {
  if (ranks == 1) return "there is one rank";
  if (model.fits() == 1) return "there is one fit at a time, so all ranks should share it";
  const bool is_held_up_by_memory = team > 1 && !model.fits_on(team - 1);
  if (team == ranks) return "no smaller team that divides the ranks can hold the rows";
  return fmt::format("{} take the {} in turn, and teams exchange no histograms with each other; {}",
                     count_text(ranks / team, "team"), count_text(model.fits(), "fit"),
                     team == 1              ? "one rank can hold the rows"
                     : is_held_up_by_memory ? "a smaller team could not hold the rows"
                                            : "smaller teams would lack fits, or memory");
}

// Of one search, after sharing, with the refit and the fits for out-of-fold predictions. The trees are the
// most that it can take, whichever candidate wins and whenever fits stop early. `outputs` are those of a
// boosting round.
FitCount count_fits(const Job& job, const Candidates& candidates, std::span<const FitGroup> groups, int folds,
                    int outputs) {
  const std::vector<Rung> rungs = make_strategy(job, std::make_shared<Candidates>(candidates))->rungs();
  FitCount count;
  if (job.search) {
    count.fits = std::ssize(groups) * folds;
    int grown = 0;
    for (const Rung& rung : rungs) {
      count.trees += std::min(rung.candidates, std::ssize(groups)) * (rung.trees - grown) * folds;
      grown = rung.trees;
    }
    if (rungs.empty()) {
      for (const FitGroup& group : groups) count.trees += int64_t{group.rounds()} * folds;
    }
  }
  int64_t winners_fits = has_final_fit(job) ? 1 : 0;
  const auto refits = [&](const FitGroup& group) { return is_refitted(job, group.params); };
  if (has_final_fit(job) && std::ranges::any_of(groups, refits)) ++winners_fits;
  if (job.ensemble() != EnsembleKind::none) winners_fits = 0;
  if (job.ensemble() == EnsembleKind::greedy) {
    winners_fits += folds * std::min<int64_t>(candidates.count, 2 * Shortlists::size);
  } else if ((needs_out_of_fold(job) || job.ensemble() == EnsembleKind::folds) && candidates.count > 1 &&
             rungs.empty()) {
    winners_fits += folds;
  }
  count.fits += winners_fits;
  count.trees += winners_fits * std::ranges::max_element(groups, {}, &FitGroup::rounds)->rounds();
  if (job.type == ModelType::boosting) count.trees *= outputs;
  return count;
}

}  // namespace

JobPlan make_plan(const Reading& reading, const JobInputs& inputs, const Job& job, const Hardware& hardware,
                  int ranks) {
  const Candidates candidates = planned_candidates(job, reading.log);
  const std::vector<FitGroup> groups = plan_fits(job, candidates);
  TableEstimate table = estimate_table(reading, inputs, job, candidates.at(0).params.max_bin);
  check_job_fits_task(job, table.schema.task);
  table.train_rows = scaled(table.train_rows, inputs.train);
  table.validation_rows = scaled(table.validation_rows, inputs.validation);
  table.test_rows = scaled(table.test_rows, inputs.test);

  const Schema& schema = table.schema;
  JobPlan plan{.task = schema.task,
               .classes = std::ssize(schema.classes),
               .rows = table.train_rows,
               .validation_rows = table.validation_rows,
               .test_rows = table.test_rows,
               .rows_are_estimated = inputs.train.scale != 1,
               .features = table.layout.feature_count(),
               .sparse = table.layout.sparse,
               .columns = describe_columns(first_catalog(reading, inputs.train), schema, job),
               .searches = table.searches,
               .candidates = candidates.count,
               .folds = job.search ? nominal_folds(*job.search) : 0,
               .ranks = ranks,
               .hardware = hardware};
  const FitCount work =
      count_fits(job, candidates, groups, plan.folds, job.type == ModelType::boosting ? schema.outputs() : 1);
  if (job.is_auto()) plan.candidates = job.search->n_iter;  // and the work follows from their scores
  if (!job.is_auto()) plan.work = {work.fits * plan.searches, work.trees * plan.searches};
  const StatisticColumns statistics(schema, table.train_rows, job.task_hint.statistics);
  std::tie(plan.statistics, plan.statistic_keys) = std::pair(statistics.features(), statistics.most_keys);
  if (!plan.rows_are_estimated) plan.readers = plan_readers(*table.train, ranks, reading.comm.size());

  const MemoryModel model(job, groups, table, hardware);
  plan.team_ranks = model.team_ranks(ranks);
  plan.footprint = model.on(plan.team_ranks);
  plan.fewest_ranks = model.fewest_ranks();
  if (!model.fits_on(plan.team_ranks)) plan.shortage = model.shortage(plan.team_ranks, ranks);
  plan.recommended_team = model.smallest_team(ranks);
  plan.team_reason = team_reason(model, plan.recommended_team, ranks);
  return plan;
}

}  // namespace coppice
