#include "scheduler/fit_revisions.h"

#include "base/error.h"
#include "dataset/job_tables.h"
#include "ensemble/outliers.h"
#include "fit/early_stopping.h"

namespace coppice {
namespace {

// Collective.
unsigned find_revisions(Comm& comm, const Job& job, const BinnedTable& table, const Params& params,
                        int fold) {
  FitRowMasks rows;
  try {
    rows = rows_of_fit(comm, job, table, params, fold);
  } catch (const InputError&) {
    return leaves_out_later_rows;  // it cannot start, so nothing that was saved applies
  }
  unsigned revisions = 0;
  if (table.folds().too_late + rows.too_late > 0) revisions |= leaves_out_later_rows;
  if (find_outliers(comm, table.training(), rows.trained, job.type, params.bootstrap).rescales)
    revisions |= rescales_outliers;
  if (rows.followed) revisions |= follows_scorer;
  return revisions;
}

}  // namespace

FitRevisions::FitRevisions(Comm& comm, const Job& job, const BinnedTable& table,
                           std::span<const FitGroup> groups)
    : rare_value_bins_(table.data().rare_value_bins) {
  for (const FitGroup& group : groups) add_kind(comm, job, table, group.params, table.folds().count);
  for (const FitGroup& group : groups) {
    Params refit = group.params;
    refit.early_stopping_rounds = 0;
    add_kind(comm, job, table, refit, 0);
  }
}

FitRevisions::Kind FitRevisions::kind_of(const Params& params) {
  const bool stops_early = params.early_stopping_rounds > 0;
  return {stops_early ? params.validation_fraction : 0, stops_early && params.eval_metrics.empty(),
          params.bootstrap};
}

void FitRevisions::add_kind(Comm& comm, const Job& job, const BinnedTable& table, const Params& params,
                            int folds) {
  const auto [kind, is_new] = by_kind_.try_emplace(kind_of(params));
  for (int fold = all_rows; is_new && fold < folds; ++fold)
    kind->second.push_back(static_cast<uint8_t>(find_revisions(comm, job, table, params, fold)));
}

unsigned FitRevisions::of(const Params& params, int fold) const {
  // No earlier version could ask for a kind that the job does not list.
  const auto kind = by_kind_.find(kind_of(params));
  unsigned revisions = kind != by_kind_.end() ? kind->second.at(fold - all_rows) : 0;
  if (rare_value_bins_[value_bins_for(params.max_bin)]) revisions |= bins_rare_values;
  return revisions;
}

}  // namespace coppice
