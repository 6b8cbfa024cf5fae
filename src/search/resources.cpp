#include "search/resources.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/forest_setup.h"
#include "tree/row_message.h"

namespace coppice {
namespace {

constexpr int64_t mebibyte = int64_t{1} << 20;
constexpr int64_t int64_bytes = sizeof(int64_t);
constexpr int64_t largest_cpu_pool = 256 * mebibyte;
constexpr int64_t largest_gpu_pool = 2048 * mebibyte;
// For uploads, workspaces, an owner's rows and NCCL's buffers.
constexpr int64_t gpu_reserve = 1024 * mebibyte;

// Trees are batched until they have about this many rows on a rank: enough that a step's work hides its
// launches, its messages or its threads' meeting.
constexpr int64_t cpu_batch_rows = int64_t{1} << 19;
constexpr int64_t forest_batch_rows = int64_t{1} << 21;
constexpr int64_t gpu_batch_rows = int64_t{1} << 25;
constexpr int64_t most_trees_together = 32;

// The estimate before reading should have refused such a job; this is for when it was too low.
FitRoom find_room(const JobContext& context, const FitNeeds& needs) {
  Comm& comm = context.comm;
  const int64_t limit = context.job.run.memory_limit_bytes.value_or(context.placement.memory_bytes);
  const int64_t resident = comm.max(resident_bytes());
  if (needs.least_host_bytes() > limit - resident) {
    throw InputError(
        "a rank may use {} of memory, the program and its rows take {}, and one fit needs {} more; use more "
        "ranks, or raise run.memory_limit if there is more",
        bytes_text(limit), bytes_text(resident), bytes_text(needs.least_host_bytes()));
  }
  if (!needs.parallelism.gpu) return room_for(needs, limit - resident, 0);
  const FitRoom room = room_for(needs, limit - resident, comm.min(context.device.free_bytes()));
  if (needs.least_device_bytes() > room.device) {
    throw InputError(
        "one fit needs {} of GPU memory on a rank beside its rows, and {} is left; use more GPUs",
        bytes_text(needs.least_device_bytes()), bytes_text(room.device));
  }
  return room;
}

// What rows and pools leave of the host's memory holds trees. Half is for a model that is kept. The other
// half is for growing trees, which may take twice their size, and for a finished copy of them for each
// variant.
void divide_the_rest(const FitNeeds& needs, int64_t host_room, ResourcePlan& plan) {
  WorkbenchPlan& whole = plan.whole_rank;
  int64_t taken = std::max(plan.fits_together, plan.separate_threads) * needs.fit_bytes;
  if (!needs.parallelism.gpu) {
    taken += std::max(whole.trees, plan.separate_threads) * needs.list_bytes + plan.pool_bytes();
  }
  const int64_t rest = std::max(host_room - taken, mebibyte);
  plan.model_bytes = rest / 2;
  whole.steps.tree_bytes = whole.owner_steps.tree_bytes = rest / (5 + 3 * needs.variants);
  plan.one_thread.steps.tree_bytes = whole.steps.tree_bytes / whole.threads;
  whole.trees = static_cast<int>(
      std::clamp<int64_t>(whole.steps.tree_bytes / needs.largest_tree_bytes, 1, whole.trees));
}

int64_t trees_together(const FitNeeds& needs, int64_t room) {
  const auto [gpu, ranks, threads] = needs.parallelism;
  if (!gpu && ranks == 1 && threads == 1) return 1;
  const int64_t batch_rows = gpu ? gpu_batch_rows : needs.forest ? forest_batch_rows : cpu_batch_rows;
  const int64_t affordable = room / 2 / (needs.fit_bytes + needs.list_bytes);
  return std::clamp<int64_t>(std::min(batch_rows / needs.rows, affordable), 1, most_trees_together);
}

}  // namespace

int64_t ResourcePlan::pool_bytes() const {
  return int64_bytes *
         std::max(whole_rank.steps.pool_size(), separate_threads * one_thread.steps.pool_size());
}

FitRoom room_for(const FitNeeds& needs, int64_t free_host_bytes, int64_t free_gpu_bytes) {
  const int64_t host = free_host_bytes - needs.scratch_bytes();
  return {host, needs.parallelism.gpu ? free_gpu_bytes - std::min(free_gpu_bytes / 4, gpu_reserve) : host};
}

int64_t gpu_bytes_to_leave(int64_t room) { return room + std::min(room / 3 + 1, gpu_reserve); }

ResourcePlan divide_resources(const FitNeeds& needs, FitRoom room, int64_t fits) {
  const auto [gpu, ranks, threads] = needs.parallelism;
  const bool forest = needs.forest;
  const int pools = gpu && forest && ranks > 1 ? 2 : 1;  // an owner's is beside the shared one
  const int64_t pool_bytes = (room.device - needs.least_device_bytes()) / 4 / pools;
  const int64_t largest_pool = gpu ? largest_gpu_pool : largest_cpu_pool;
  ResourcePlan plan;
  plan.whole_rank = {
      threads, static_cast<int>(trees_together(needs, std::min(room.device, room.host))),
      plan_steps(needs.histograms, {gpu, ranks, threads}, std::min(pool_bytes, largest_pool)),
      plan_steps(needs.histograms, {.gpu = gpu}, std::min(pool_bytes / (gpu ? 1 : threads), largest_pool))};
  plan.one_thread = {1, 1, plan.whole_rank.owner_steps};
  if (!forest) {
    plan.fits_together =
        static_cast<int>(std::clamp<int64_t>(plan.whole_rank.trees / needs.outputs, 1, fits));
    plan.whole_rank.trees = std::min(plan.whole_rank.trees, plan.fits_together * needs.outputs);
  }
  const bool could_separate = !gpu && ranks == 1 && threads > 1 && (forest || fits >= threads);
  if (could_separate && threads * needs.least_device_bytes() <= room.host / 2) {
    plan.separate_threads = threads;
    divide_the_rest(needs, room.host, plan);
    if (plan.one_thread.steps.tree_bytes >= needs.largest_tree_bytes) return plan;
    plan.separate_threads = 0;
  }
  divide_the_rest(needs, room.host, plan);
  return plan;
}

ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits) {
  const TrainingRows& rows = table.training();
  for (const FitGroup& group : groups) {
    const ClassWeight& weights = group.params.class_weight;
    // So that a wrong name is refused now.
    if (weights.kind == ClassWeight::Kind::listed) listed_class_weights(rows.schema, weights);
  }
  const FitNeeds needs(demands_of(context.job.type, rows.slab, rows.schema, table.folds().rows.train, groups),
                       context.comm.max(rows.slab.rows),
                       {context.device.is_gpu(), context.comm.size(), context.placement.threads});
  ResourcePlan plan = divide_resources(needs, find_room(context, needs), fits);
  plan.whole_rank.steps.row_bytes = message_bytes_per_row(context.comm, rows.slab);
  return plan;
}

}  // namespace coppice
