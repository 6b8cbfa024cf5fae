// What a job tells its caller while it runs.
#pragma once

#include "ensemble/training_rows.h"
#include "fit/final_fit.h"
#include "search/result.h"

namespace coppice {

struct Progress {
  std::string stage;    // such as Search, Rung 2/4 or Refit
  double fraction = 0;  // of the stage's estimated work
  int64_t fits_done = 0;
  int64_t fits = 0;
  size_t search = 0;                 // the one that was last heard of
  std::optional<double> best_score;  // its best mean so far, once a candidate has all its folds
  // Every score so far. Nothing changes them until the call returns. Empty while the rows are read.
  std::span<const SearchResult> searches;
};

// Each rank has its own. The calls are listed in the order that they first come.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void on_log(Log::Level /*level*/, const std::string& /*text*/) {}  // rank 0 has them all

  // On rank 0, and often, so it must be cheap. It comes from one thread at a time, which may be any.
  virtual void on_progress(const Progress& /*progress*/) {}

  // On every rank, round the reading of the rows. Some of that work is slow to notice a stop, and none of it
  // is worth saving.
  virtual void on_reading(bool /*is_under_way*/) {}
  virtual void on_rows(const Dataset& /*data*/, const LoadReport& /*report*/) {}

  // On every rank, when nothing can refuse the job any more but this call, which may throw InputError. On
  // rank 0 the searches stay current until the job ends.
  virtual void on_searches(std::span<const SearchResult> /*searches*/) {}

  virtual void on_scores() {}  // on rank 0: all are in, and the winners' fits are still to come

  // These are collective over rank 0's team. What a `take` returns true for is left out of the result, so
  // that a job of many searches need not hold them all.
  virtual bool take_out_of_fold(Comm& /*team*/, size_t /*search*/, const PredictedRows& /*rows*/) {
    return false;
  }
  virtual void on_fitted_rows(const FittedRows& /*rows*/) {}
  virtual bool take_final_fit(Comm& /*team*/, size_t /*search*/, const FinalFit& /*fit*/) { return false; }

  virtual void on_failure(JobResult&& /*so_far*/) {}  // just before the exception leaves the engine
};

}  // namespace coppice
