#include "scheduler/time_budget.h"

#include "fit/fit_plan.h"

namespace coppice {

std::optional<int64_t> TimeBudget::known_end() const {
  return earlier_.trials > 0 && earlier_.budget >= budget_ ? std::optional(earlier_.trials) : std::nullopt;
}

int64_t TimeBudget::finished_trials() const {
  for (int64_t trial = 0;; ++trial) {
    for (const SearchResult& search : searches_) {
      if (!search.cv || trial >= search.cv->size() || !search.cv->is_finished(trial)) return trial;
    }
  }
}

// In the times of the trials' own fits. Replaying a fit's trees on the rows takes about a quarter of growing
// them.
double TimeBudget::finishing_seconds(int64_t trials) const {
  constexpr double replay = 0.25;
  double seconds = 0;
  for (const SearchResult& search : searches_) {
    const std::optional<int64_t> winner = search.cv ? search.cv->best_of_first(trials) : std::nullopt;
    if (!winner) continue;
    const auto one_fit = [&](int64_t trial) { return spread_of(search.cv->fit_seconds(trial)).mean; };
    double all = 0;
    for (int64_t trial = 0; trial < trials; ++trial) all += std::isnan(one_fit(trial)) ? 0 : one_fit(trial);
    const bool is_greedy = job_.ensemble() == EnsembleKind::greedy;
    const double members = is_greedy ? std::min(all, ensemble_size * one_fit(*winner)) : one_fit(*winner);
    if (needs_out_of_fold(job_)) seconds += replay * search.folds * std::min(members, 4 * one_fit(*winner));
    if (!has_final_fit(job_)) continue;
    if (job_.ensemble() == EnsembleKind::none) {
      seconds += 2.5 * one_fit(*winner);
    } else if (refits_members(job_, search.schema.task)) {
      seconds += 1.3 * members;
    } else {
      const double models = std::min(search.folds * members, ensemble_size * one_fit(*winner));
      seconds += models * (search.rows.test + search.rows.validation > 0 ? 0.2 : 0.04);
    }
  }
  return seconds;
}

int64_t TimeBudget::trials_to_keep() const {
  const double left = budget_ + std::max(budget_ / 20, 0.5) - seconds();
  int64_t trials = finished_trials();
  // A costly winner that came at the last moment goes, if that is enough.
  for (int64_t fewer = trials; fewer > std::max<int64_t>(trials - largest_auto_wave, 0); --fewer) {
    if (finishing_seconds(fewer) <= left) return fewer;
  }
  return trials;
}

}  // namespace coppice
