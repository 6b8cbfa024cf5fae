#include "search/resources.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/boosting_setup.h"
#include "ensemble/forest_setup.h"
#include "tree/row_message.h"

namespace coppice {
namespace {

constexpr int64_t mebibyte = int64_t{1} << 20;
constexpr int64_t int64_bytes = sizeof(int64_t);
constexpr int64_t largest_cpu_pool = 256 * mebibyte;
constexpr int64_t largest_gpu_pool = 2048 * mebibyte;
constexpr int64_t gpu_reserve =
    1024 * mebibyte;  // for uploads, workspaces, an owner's rows and NCCL's buffers

// Trees are batched until they have about this many rows on a rank: enough that a step's work hides its
// launches, its messages or its threads' meeting.
constexpr int64_t cpu_batch_rows = int64_t{1} << 19;
constexpr int64_t forest_batch_rows = int64_t{1} << 21;
constexpr int64_t gpu_batch_rows = int64_t{1} << 25;
constexpr int64_t most_trees_together = 32;

// What the fits need on the rank with the most rows.
struct Needs {
  HistogramNeeds histograms;
  int64_t rows = 0;
  int64_t variants = 1;
  int64_t fit_bytes = 0;           // labels, weights, masks, margins and predictions
  int64_t list_bytes = 0;          // of one tree's rows
  int64_t largest_tree_bytes = 0;  // while it grows
  int64_t scratch_bytes = 0;       // on the host: for scoring, and each thread's for histograms and scans

  int64_t least_bytes() const { return fit_bytes + list_bytes + histograms.largest * int64_bytes; }
};

int64_t most_leaves(const FitGroup& group, int64_t rows) {
  int64_t most = 1;
  for (const Variant& variant : group.variants) {
    const bool deep = variant.max_depth == 0 || variant.max_depth > 40;
    most = std::max(most, deep ? rows : std::min(rows, int64_t{1} << variant.max_depth));
  }
  return group.params.max_leaves > 0 ? std::min(most, 2 * int64_t{group.params.max_leaves}) : most;
}

Needs find_needs(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups) {
  const TrainingRows& rows = table.training();
  const bool forest = context.job.type == ModelType::forest;
  const int lanes = forest ? most_forest_lanes(rows) : 2;
  Needs needs{.rows = std::max<int64_t>(1, context.comm.max(rows.slab.rows))};
  int64_t leaves = 1;
  for (const FitGroup& group : groups) {
    const Params& params = group.params;
    needs.histograms.include(
        rows.slab, forest ? forest_features(rows, params) : boosting_features(rows.slab, params), lanes);
    needs.histograms.waiting = std::max<int64_t>(needs.histograms.waiting, params.max_leaves);
    needs.variants = std::max(needs.variants, std::ssize(group.variants));
    leaves = std::max(leaves, most_leaves(group, table.folds().rows.train));
    if (forest && params.class_weight.kind == ClassWeight::Kind::listed) {
      listed_class_weights(rows.schema, params.class_weight);  // so that a wrong name is refused now
    }
  }
  const int64_t margin_sets = forest ? needs.variants : 2;
  needs.fit_bytes = needs.rows * (8 + margin_sets * (1 + rows.outputs() * int64_t{sizeof(float)}));
  needs.list_bytes = needs.rows * 2 * int64_t{sizeof(Entry)};
  needs.largest_tree_bytes = 2 * leaves * (int64_t{sizeof(GrownNode)} + lanes * int64_bytes);
  constexpr int64_t scan_sums_per_lane = 10 * max_codes;
  const int64_t thread_sums =
      context.device.is_gpu() ? 0 : needs.histograms.largest + lanes * scan_sums_per_lane;
  needs.scratch_bytes = needs.rows * 24 + context.placement.threads * thread_sums * int64_bytes;
  return needs;
}

// What is free on every rank for fits. On a CPU the two are one.
struct Room {
  int64_t host = 0;
  int64_t device = 0;
};

Room find_room(const JobContext& context, const Needs& needs) {
  Comm& comm = context.comm;
  const bool gpu = context.device.is_gpu();
  const int64_t limit = context.job.run.memory_limit_bytes.value_or(context.placement.memory_bytes);
  const int64_t resident = comm.max(resident_bytes());
  const int64_t host = limit - resident;
  if (const int64_t needed = needs.scratch_bytes + (gpu ? needs.fit_bytes : needs.least_bytes());
      needed > host) {
    constexpr int64_t without_rows = 64 * mebibyte;
    throw InputError(
        "a rank may use {} of memory, the program and its rows take {}, and one fit needs {} more; {}raise "
        "run.memory_limit if there is more",
        bytes_text(limit), bytes_text(resident), bytes_text(needed),
        limit > without_rows ? "use more ranks, or " : "");
  }
  Room room{host - needs.scratch_bytes, host - needs.scratch_bytes};
  if (!gpu) return room;
  const int64_t free = comm.min(context.device.free_bytes());
  room.device = free - std::min(free / 4, gpu_reserve);
  if (needs.least_bytes() > room.device) {
    throw InputError(
        "one fit needs {} of GPU memory on a rank beside its rows, and {} is left; use more GPUs",
        bytes_text(needs.least_bytes()), bytes_text(room.device));
  }
  return room;
}

// What rows and pools leave of the host's memory holds trees. Half is for a model that is kept. The other
// half is for growing trees, which may take twice their size, and for a finished copy of them for each
// variant.
void divide_the_rest(const JobContext& context, const Needs& needs, int64_t host_room, ResourcePlan& plan) {
  WorkbenchPlan& whole = plan.whole_rank;
  int64_t taken = std::max(plan.fits_together, plan.separate_threads) * needs.fit_bytes;
  if (!context.device.is_gpu()) {
    taken += std::max(whole.trees, plan.separate_threads) * needs.list_bytes + plan.pool_bytes();
  }
  const int64_t rest = std::max(host_room - taken, mebibyte);
  plan.model_bytes = rest / 2;
  whole.steps.tree_bytes = whole.owner_steps.tree_bytes = rest / (5 + 3 * needs.variants);
  plan.one_thread.steps.tree_bytes = whole.steps.tree_bytes / whole.threads;
  whole.trees = static_cast<int>(
      std::clamp<int64_t>(whole.steps.tree_bytes / needs.largest_tree_bytes, 1, whole.trees));
}

int64_t trees_together(const JobContext& context, const Needs& needs, int64_t room) {
  const bool gpu = context.device.is_gpu();
  if (!gpu && context.comm.size() == 1 && context.placement.threads == 1) return 1;
  const bool forest = context.job.type == ModelType::forest;
  const int64_t batch_rows = gpu ? gpu_batch_rows : forest ? forest_batch_rows : cpu_batch_rows;
  const int64_t affordable = room / 2 / (needs.fit_bytes + needs.list_bytes);
  return std::clamp<int64_t>(std::min(batch_rows / needs.rows, affordable), 1, most_trees_together);
}

}  // namespace

int64_t ResourcePlan::pool_bytes() const {
  return int64_bytes *
         std::max(whole_rank.steps.pool_size(), separate_threads * one_thread.steps.pool_size());
}

ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits) {
  const TrainingRows& rows = table.training();
  const bool gpu = context.device.is_gpu();
  const bool forest = context.job.type == ModelType::forest;
  const int ranks = context.comm.size();
  const int threads = context.placement.threads;
  const Needs needs = find_needs(context, table, groups);
  const Room room = find_room(context, needs);

  const int pools = gpu && forest && ranks > 1 ? 2 : 1;  // an owner's is beside the shared one
  const int64_t pool_bytes = (room.device - needs.least_bytes()) / 4 / pools;
  const int64_t largest_pool = gpu ? largest_gpu_pool : largest_cpu_pool;
  ResourcePlan plan;
  plan.whole_rank = {
      threads, static_cast<int>(trees_together(context, needs, std::min(room.device, room.host))),
      plan_steps(needs.histograms, {gpu, ranks, threads}, std::min(pool_bytes, largest_pool)),
      plan_steps(needs.histograms, {.gpu = gpu}, std::min(pool_bytes / (gpu ? 1 : threads), largest_pool))};
  plan.whole_rank.steps.row_bytes = message_bytes_per_row(context.comm, rows.slab);
  plan.one_thread = {1, 1, plan.whole_rank.owner_steps};
  if (!forest) {
    plan.fits_together =
        static_cast<int>(std::clamp<int64_t>(plan.whole_rank.trees / rows.outputs(), 1, fits));
    plan.whole_rank.trees = std::min(plan.whole_rank.trees, plan.fits_together * rows.outputs());
  }
  const bool could_separate = !gpu && ranks == 1 && threads > 1 && (forest || fits >= threads);
  if (could_separate && threads * needs.least_bytes() <= room.host / 2) {
    plan.separate_threads = threads;
    divide_the_rest(context, needs, room.host, plan);
    if (plan.one_thread.steps.tree_bytes >= needs.largest_tree_bytes) return plan;
    plan.separate_threads = 0;
  }
  divide_the_rest(context, needs, room.host, plan);
  return plan;
}

}  // namespace coppice
