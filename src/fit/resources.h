// Divides a rank's memory and threads before training, so that memory stays flat and a job that cannot fit
// is refused at the start. All ranks get the same plan, and no plan changes a result.
#pragma once

#include <algorithm>
#include <span>

#include "base/stop_token.h"
#include "comm/placement.h"
#include "fit/binned_table.h"
#include "fit/fit_needs.h"

namespace coppice {

// What the phases of a job share.
struct JobContext {
  Comm& comm;
  Device& device;
  const Placement& placement;
  const Job& job;
  const StopToken& stop;

  int64_t memory_bytes() const { return job.run.memory_limit_bytes.value_or(placement.memory_bytes); }
};

// For code that is paged in as the job goes on, and for the writers' buffers.
inline constexpr int64_t late_program_bytes = int64_t{16} << 20;

// Of saved trees that wait on rank 0 in place of the disk.
inline int64_t most_held_bytes(const Job& job, int64_t memory_bytes) {
  return job.is_auto() ? std::min(memory_bytes / 8, int64_t{2} << 30)
                       : std::min(memory_bytes / 64, int64_t{32} << 20);
}

// The fits of a search are scored as they grow, and keep no trees. The winner's give the results.
enum class Fitting : uint8_t { search, results };

struct ResourcePlan {
  WorkspacePlan whole_rank;
  int fits_together = 1;  // on that workspace
  // On one rank, threads do best in groups with fits of their own. Zero groups if they cannot have them.
  int thread_groups = 0;
  WorkspacePlan group;
  int group_fits = 1;        // together
  int64_t model_bytes = 0;   // for a model that is kept
  int64_t spare_bytes = 0;   // free beside it, once it has grown
  int64_t replay_bytes = 0;  // for the saved trees of the folds' fits

  int fits_at_once() const { return std::max(fits_together, thread_groups * group_fits); }
  int trees_at_once() const;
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
ResourcePlan divide_resources(const FitNeeds& needs, FitRoom room, int64_t fits, Fitting fitting);

// What the winner's predictions take on a rank, until they are written.
int64_t prediction_bytes(const Job& job, int outputs, int64_t train_rows, int64_t test_rows);

// What a model's copy of the schema takes, while it is written.
int64_t model_schema_bytes(const Schema& schema);

// Collective. Throws InputError if not even one fit of these groups has room.
void check_room(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups);

// Collective. Plans for `fits` fits of these groups. Throws InputError if not even one has room.
ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits, Fitting fitting);

}  // namespace coppice
