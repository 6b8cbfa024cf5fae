// Turns a grid into the fewest fits that give every candidate's scores.
#pragma once

#include <span>
#include <vector>

#include "config/job.h"
#include "ensemble/fits.h"

namespace coppice {

// A point of a fit at which a candidate is scored.
struct Milestone {
  int rounds = 0;
  size_t variant = 0;
  int64_t candidate = 0;
};

// Candidates that one fit per fold serves: they differ in n_estimators and, in a forest, in where trees are
// cut.
struct FitGroup {
  Params params;
  std::vector<Variant> variants;
  std::vector<Milestone> milestones;  // by rounds
  double round_cost = 0;              // relative to other groups

  int rounds() const { return milestones.back().rounds; }
};

// By max_bin, and within that the costliest first, so that no long fit is left for last.
std::vector<FitGroup> plan_fits(const Job& job, const Candidates& candidates, int64_t first_number = 0);

std::span<const FitGroup> groups_with(std::span<const FitGroup> groups, int max_bin);

// The group that serves this candidate alone.
FitGroup group_of(const Params& params, int64_t candidate);

// What all candidates of a group have in common.
Params shared_part(Params params, ModelType type);

// The most that an ensemble costs to predict with, in fold models of the winner.
inline constexpr int ensemble_size = 8;
inline constexpr int64_t largest_auto_wave = 64;  // trials

inline bool has_final_fit(const Job& job) { return !job.search || job.search->refit; }
inline bool has_oof_predictions(const Job& job) {
  return job.search && job.search->oof_predictions && job.run.predictions;
}

inline bool needs_out_of_fold(const Job& job) {
  return has_oof_predictions(job) || job.threshold_scorer || job.calibration;
}

// Then an ensemble's members learn from all rows, or none would know the latest.
inline bool refits_members(const Job& job, Task task) { return job.fold_kind(task) == FoldKind::time; }

// Whether a final fit sets rows aside to find its round, and is then grown again with them.
inline bool is_refitted(const Job& job, const Params& params) {
  return params.early_stopping_rounds > 0 && job.data.validation.empty();
}

inline std::vector<Scorer> scorers_of(const Job& job, Task task) {
  const std::vector<Scorer>& stated = job.search.value().scoring;
  return stated.empty() ? std::vector{job.default_scorer(task)} : stated;
}

}  // namespace coppice
