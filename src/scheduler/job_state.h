// Rank 0's record of a job: the scores, the checkpoint behind them, and the progress.
#pragma once

#include <memory>
#include <mutex>

#include "fit/held_out.h"
#include "scheduler/fit_keys.h"
#include "scheduler/observer.h"
#include "scheduler/time_budget.h"
#include "scheduler/tree_store.h"

namespace coppice {

// A fit that rank 0 wants done.
struct FitTask {
  const FitGroup* group = nullptr;
  uint32_t search = 0;
  int32_t fold = 0;
  // Its trees are wanted for this candidate. None: scores are, for those of the group that lack them.
  std::optional<int64_t> winner;
  bool reports_held_out = false;
};

// While fits run, any thread may call `order_for` and `enter`.
class JobState {
 public:
  // `keys` go by search. Throws InputError if the checkpoint is of other labels.
  JobState(const Job& job, std::span<SearchResult> searches, std::vector<FitKeys> keys, Checkpoint checkpoint,
           size_t most_held_bytes, const Stopwatch& since_reading, Observer& observer);

  std::span<SearchResult> searches() const { return searches_; }
  double checkpoint_seconds() const { return checkpoint_seconds_; }

  // Takes what the journal has of the scores that are missing.
  void recall(size_t search);

  // The milestones at which the task's fit is still wanted.
  std::vector<Milestone> milestones_of(const FitTask& task) const;
  FitOrder order_for(const FitTask& task);
  void enter(FitReport report);
  // That early stopping has found for the search's final fit; zero until it has.
  int best_rounds(size_t search) const { return best_rounds_[search]; }

  struct Tally {
    int64_t fits = 0;
    double work = 0;

    void add(double work_of_fit) {
      ++fits;
      work += work_of_fit;
    }
  };
  // Those that are `done` need not be run again.
  void begin_stage(std::string name, Tally all, Tally done);

  std::optional<HeldOutSample> held_out(size_t search, int64_t candidate, int fold);
  std::string held_out_key(size_t search, int64_t candidate, int fold) const;
  std::string key_of(const FitTask& task) const;
  void forget(const std::string& key) { trees_.forget(key); }

  // Null without search.time_budget. It can stop fits from `start_budget`, which follows the first trial,
  // until `end_budget`.
  const TimeBudget* budget() const { return budget_ ? &*budget_ : nullptr; }
  void start_budget();
  bool is_out_of_time();
  void end_budget(int64_t trials);

  void sync_if_due();
  void sync();
  // Of a finished job. It keeps the trees and held-out rows under these keys, for a rerun, and no others.
  void close(const std::set<std::string>& keys);

 private:
  std::string scores_key(size_t search, const Params& params, int fold) const;
  Params params_at_rung(size_t search, int64_t candidate) const;
  void set(size_t search, int64_t candidate, int fold, const FoldScores& scores);
  void record_labels(size_t search);

  const Job& job_;
  Checkpoint checkpoint_;
  TreeStore trees_;
  std::vector<FitKeys> keys_;
  std::vector<bool> labels_are_recorded_;
  std::span<SearchResult> searches_;
  double checkpoint_seconds_ = 0;

  Observer& observer_;
  Progress progress_;
  double stage_work_ = 1;
  std::vector<std::optional<std::pair<int, double>>> best_;  // by search: a rung and a mean
  std::vector<int> best_rounds_;

  std::optional<TimeBudget> budget_;
  std::string budget_key_;  // empty unless it is running
  Stopwatch since_noted_;

  std::mutex mutex_;
  bool is_dirty_ = false;
  Stopwatch since_sync_;
  double sync_seconds_ = 0;  // that the last took
};

}  // namespace coppice
