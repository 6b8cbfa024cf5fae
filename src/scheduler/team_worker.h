// A team at work: it runs whatever fits rank 0 hands it, on all its ranks together or one to a thread.
#pragma once

#include "fit/batch.h"

namespace coppice {

class TeamWorker {
 public:
  // `groups` are those of the table's max_bin. `queue` is null on all but the team's first rank.
  TeamWorker(const JobContext& context, BinnedTable& table, std::span<const FitGroup> groups,
             WorkQueue* queue, int teams)
      : context_(context), table_(table), fit_groups_(groups), queue_(queue), teams_(teams) {}

  // Collective over the team. Returns when no more fits will come, or the job must stop.
  void run();

  int64_t pool_bytes() const { return pool_bytes_; }

 private:
  std::optional<Upcoming> await_fits();
  void open(size_t search);
  void plan_for(int64_t fits);
  void run_together();
  void run_on_groups(int64_t quota);

  JobContext context_;
  BinnedTable& table_;
  std::span<const FitGroup> fit_groups_;
  WorkQueue* queue_;
  int teams_;
  size_t search_ = 0;
  std::optional<int64_t> regrouped_for_;  // so few fits; the next wave may have more again
  std::optional<WorkspacePool> pool_;
  int64_t pool_bytes_ = 0;
};

}  // namespace coppice
