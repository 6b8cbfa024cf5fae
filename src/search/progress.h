// How far a job has got, as rank 0 sees it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "search/outcome.h"

namespace coppice {

struct Progress {
  std::string stage;    // such as Search, Rung 2/4 or Refit
  double fraction = 0;  // of the stage's estimated work
  int64_t fits_done = 0;
  int64_t fits = 0;
  size_t search = 0;                 // the one that was last heard of
  std::optional<double> best_score;  // its best mean in this stage, once a candidate has all its folds
  // Every score so far. Nothing changes it until the sink returns. Null while the rows are read.
  const JobOutcome* outcome = nullptr;
};

// Called often, so it must be cheap; by one thread at a time, which need not be the main one.
using ProgressSink = std::function<void(const Progress&)>;

}  // namespace coppice
