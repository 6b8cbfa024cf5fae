// Divides a rank's memory and threads before training, so that memory stays flat and a job that cannot fit
// is refused at the start. All ranks get the same plan, and no plan changes a result.
#pragma once

#include <span>

#include "comm/placement.h"
#include "search/binned_table.h"
#include "search/fit_needs.h"

namespace coppice {

// What the phases of a job share.
struct JobContext {
  Comm& comm;
  Device& device;
  const Placement& placement;
  const Job& job;
};

struct ResourcePlan {
  WorkbenchPlan whole_rank;
  int fits_together = 1;  // on that workbench
  // On one rank, threads do best with fits or trees of their own. Zero threads if they cannot have them.
  int separate_threads = 0;
  WorkbenchPlan one_thread;
  int64_t model_bytes = 0;  // left for a forest that is kept

  int64_t pool_bytes() const;
};

// What is left for fits, after scratch and reserves. On a CPU the two are one.
struct FitRoom {
  int64_t host = 0;
  int64_t device = 0;
};

FitRoom room_for(const FitNeeds& needs, int64_t free_host_bytes, int64_t free_gpu_bytes);
int64_t gpu_bytes_to_leave(int64_t room);  // what must be free for so much room

// For `fits` fits, one of which has room.
ResourcePlan divide_resources(const FitNeeds& needs, FitRoom room, int64_t fits);

// Collective. Plans for `fits` fits of these groups. Throws InputError if not even one has room.
ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits);

}  // namespace coppice
