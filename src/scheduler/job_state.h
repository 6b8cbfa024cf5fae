// Rank 0's record of a job: the scores, the checkpoint behind them, and the progress.
#pragma once

#include <memory>
#include <mutex>

#include "scheduler/fit_keys.h"
#include "scheduler/observer.h"
#include "scheduler/tree_store.h"

namespace coppice {

// A fit that rank 0 wants done.
struct FitTask {
  const FitGroup* group = nullptr;
  uint32_t search = 0;
  int32_t fold = 0;
  // Its trees are wanted for this candidate. None: scores are, for those of the group that lack them.
  std::optional<int64_t> winner;
};

// While fits run, any thread may call `order_for` and `enter`.
class JobState {
 public:
  // `keys` go by search. Throws InputError if the checkpoint is of other labels.
  JobState(const Job& job, std::span<SearchResult> searches, std::vector<FitKeys> keys, Checkpoint checkpoint,
           size_t most_held_bytes, Observer& observer);

  std::span<SearchResult> searches() const { return searches_; }
  double checkpoint_seconds() const { return checkpoint_seconds_; }

  // Takes what the journal has of the scores that are missing.
  void recall(size_t search);

  // The stops at which the task's fit is still wanted.
  std::vector<Stop> stops_of(const FitTask& task) const;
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

  void forget_trees(const FitTask& task) { trees_.forget(key_of(task)); }

  void sync_if_due();
  void sync();
  // Of a finished job. It keeps the trees of these fits, for a rerun, and no others.
  void close(std::span<const FitTask> tasks);

 private:
  std::string key_of(const FitTask& task) const;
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

  std::mutex mutex_;
  bool is_dirty_ = false;
  Stopwatch since_sync_;
  double sync_seconds_ = 0;  // that the last took
};

}  // namespace coppice
