// The workbenches of a resource plan, and the fits that are started on them.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "search/resources.h"

namespace coppice {

class Workshop {
 public:
  Workshop(const JobContext& context, const BinnedTable& table, const ResourcePlan& plan);

  Workbench& whole_rank() { return whole_rank_; }
  Workbench& of_thread(int thread) { return *of_threads_[thread]; }

  // Collective over the bench's ranks. A forest is one request, on the whole rank's bench.
  std::unique_ptr<Fits> start(Workbench& bench, std::vector<FitRequest> requests);

  // Gives back the memory of the threads' own benches.
  void close_threads() { of_threads_.clear(); }

 private:
  ModelType type_;
  const TrainingRows& rows_;
  Workbench whole_rank_;
  std::deque<Comm> alone_;
  std::vector<std::unique_ptr<Workbench>> of_threads_;
};

}  // namespace coppice
