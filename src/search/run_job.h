// Reads a job's rows, searches its grid, refits the winner and scores it.
#pragma once

#include <functional>
#include <optional>

#include "comm/placement.h"
#include "search/outcome.h"

namespace coppice {

struct Progress {
  enum class Phase : uint8_t { search, final_fit };
  Phase phase = Phase::search;
  double fraction = 0;  // of the phase's estimated work
  int64_t fits_done = 0;
  int64_t fits = 0;
  std::optional<Scorer> scorer;  // with the best mean score so far, once a candidate has all its folds
  double best_score = 0;
};

// Called often, so it must be cheap; by one thread at a time, which need not be the main one.
using ProgressSink = std::function<void(const Progress&)>;

// Collective.
Outcome run_job(Comm& comm, Device& device, const Placement& placement, const Job& job, Log& log,
                const ProgressSink& progress);

}  // namespace coppice
