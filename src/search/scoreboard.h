// Collects a search's scores as they come, from any thread, and says how far it has got.
#pragma once

#include <mutex>

#include "search/fit_plan.h"
#include "search/run_job.h"

namespace coppice {

struct FoldScores {
  std::vector<double> test;  // by scorer
  std::vector<double> train;
  double fit_seconds = 0;
  double score_seconds = 0;
};

class Scoreboard {
 public:
  Scoreboard(const Job& job, Task task, std::span<const FitGroup> groups, int folds,
             const ProgressSink& sink);

  std::span<const Scorer> scorers() const { return results_.scorers; }

  void record(int64_t candidate, int fold, const FoldScores& scores);
  void add_work(double cost);
  void finish_fits(int64_t fits, int64_t trees);

  int64_t trees_grown() const { return trees_grown_; }

  // Throws InputError if no candidate has a score.
  SearchResults take_results(Log& log);

 private:
  std::mutex mutex_;
  const ProgressSink& sink_;
  SearchResults results_;
  std::vector<int> folds_done_;
  Progress progress_;
  double total_cost_ = 0;
  int64_t trees_grown_ = 0;
};

}  // namespace coppice
