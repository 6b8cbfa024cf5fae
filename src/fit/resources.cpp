#include "fit/resources.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "dataset/table_estimate.h"
#include "ensemble/feature_constraints.h"
#include "ensemble/forest_setup.h"
#include "fit/row_collector.h"
#include "kernels/api/cpu_tiles.h"
#include "tree/row_message.h"

namespace coppice {
namespace {

constexpr int64_t mebibyte = int64_t{1} << 20;
// Reading has paged in the other half.
constexpr int64_t unread_program_bytes = late_program_bytes / 2;
constexpr int64_t largest_cpu_pool = 256 * mebibyte;
constexpr int64_t largest_gpu_pool = 2048 * mebibyte;
// For uploads, workspaces, an owner's rows and NCCL's buffers.
constexpr int64_t gpu_reserve = 1024 * mebibyte;

// Trees are batched until they have about this many rows on a rank: enough that a step's work hides its
// launches, its messages or its threads' meeting.
constexpr int64_t cpu_batch_rows = int64_t{1} << 19;
constexpr int64_t forest_batch_rows = int64_t{1} << 21;
constexpr int64_t gpu_batch_rows = int64_t{1} << 25;
constexpr int64_t most_cpu_trees = 32;

// Collective.
FitNeeds needs_of(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups) {
  const TrainingRows& rows = table.training();
  const RowCounts& counts = table.folds().rows;
  FitDemands demands = demands_of(context.job, rows.slab, rows.schema, counts.train, groups);
  demands.sorted_share =
      most_sorted_share(context.job, groups,
                        static_cast<double>(std::max(counts.test, counts.validation)) /
                            static_cast<double>(counts.train + counts.test + counts.validation));
  demands.consider_rows_by_slot(rows.slab, rows.slab.rows, std::ssize(rows.slab.short_slots));
  demands.rows_by_slot_bytes = context.comm.max(demands.rows_by_slot_bytes);
  return {demands,
          context.comm.max(rows.slab.rows),
          {context.device.is_gpu(), context.comm.size(), context.placement.threads}};
}

// Collective. What the winner's fits give, beside trees.
int64_t result_bytes(const JobContext& context, const BinnedTable& table) {
  const Folds& folds = table.folds();
  return context.comm.max(prediction_bytes(context.job, table.training().outputs(),
                                           std::ranges::count(folds.train, 1),
                                           std::ranges::count(folds.test, 1))) +
         (has_final_fit(context.job) ? model_schema_bytes(table.training().schema) : 0);
}

// Collective. A fit must have room beside `needed_bytes`, and leaves `wished_bytes` too if it can. The
// estimate before reading should have refused a job that has none; this is for when it was too low.
FitRoom find_room(const JobContext& context, const FitNeeds& needs, int64_t needed_bytes,
                  int64_t wished_bytes) {
  Comm& comm = context.comm;
  const int64_t limit = context.memory_bytes();
  const int64_t resident = comm.max(resident_bytes());
  if (needs.least_host_bytes() + needed_bytes > limit - resident) {
    throw InputError(
        "a rank may use {} of memory, the program and its rows take {}, and one fit needs {} more; use more "
        "ranks, or raise run.memory_limit if there is more",
        bytes_text(limit), bytes_text(resident), bytes_text(needs.least_host_bytes() + needed_bytes));
  }
  const int64_t free_bytes =
      std::max(limit - resident - needed_bytes - wished_bytes, needs.least_host_bytes());
  if (!needs.parallelism.gpu) return room_for(needs, free_bytes, 0);
  const FitRoom room = room_for(needs, free_bytes, comm.min(context.device.free_bytes()));
  if (needs.least_device_bytes() > room.device) {
    throw InputError(
        "one fit needs {} of GPU memory on a rank beside its rows, and {} is left; use more GPUs",
        bytes_text(needs.least_device_bytes()), bytes_text(room.device));
  }
  return room;
}

// What rows and pools leave of the host's memory holds trees: those that grow, and a model that is kept or
// else saved trees that are replayed.
void divide_among_trees(const FitNeeds& needs, int64_t host_room, Fitting fitting, ResourcePlan& plan) {
  WorkspacePlan& whole = plan.whole_rank;
  int64_t taken = plan.fits_at_once() * needs.fit_bytes;
  if (!needs.parallelism.gpu) {
    taken += plan.trees_at_once() * needs.list_bytes + plan.pool_bytes();
  }
  const int64_t rest = std::max(host_room - taken, mebibyte);
  // While it grows, a tree takes the room of three more finished ones. A model is written from a copy of 0.8
  // of its size, when the fit is gone.
  plan.model_bytes = std::min({rest / (needs.trees + 3) * needs.trees, rest / 3 * 2, (rest + taken) / 9 * 5});
  plan.spare_bytes = rest - plan.model_bytes;
  plan.replay_bytes = rest / 4;
  const int64_t held =
      fitting == Fitting::results ? plan.model_bytes - plan.model_bytes / needs.trees : plan.replay_bytes;
  // Growing trees take 1.75 times their size, as they move and are saved, and 0.75 for each variant's
  // finished copy.
  whole.steps.tree_bytes = whole.owner_steps.tree_bytes = 4 * (rest - held) / (7 + 3 * needs.variants);
  plan.group.steps.tree_bytes = whole.steps.tree_bytes / std::max(plan.thread_groups, 1);
}

// Large trees grow fewer at a time, and the lists that this saves go to them too.
void divide_the_rest(const FitNeeds& needs, int64_t host_room, Fitting fitting, ResourcePlan& plan) {
  WorkspacePlan& whole = plan.whole_rank;
  divide_among_trees(needs, host_room, fitting, plan);
  whole.trees = static_cast<int>(
      std::clamp<int64_t>(whole.steps.tree_bytes / needs.largest_tree_bytes, 1, whole.trees));
  divide_among_trees(needs, host_room, fitting, plan);
}

// On a CPU the trees of a round can share their adds. So many trees push each other's rows out of the cache,
// which costs more than a short row's adds.
bool fills_lanes(const FitNeeds& needs) {
  return needs.histograms.shares_adds && (needs.values_per_row >= 24 || needs.rows <= cpu_batch_rows / 4);
}

int64_t trees_together(const FitNeeds& needs, Parallelism workers, int64_t fits, int64_t room) {
  const auto [gpu, ranks, threads] = workers;
  const int64_t batch_rows = gpu ? gpu_batch_rows : needs.forest ? forest_batch_rows : cpu_batch_rows;
  int64_t wanted = !gpu && ranks == 1 && threads == 1 ? 1 : batch_rows / needs.rows;
  if (!gpu && fills_lanes(needs))
    wanted =
        std::max(wanted, std::min<int64_t>(fits > 1 ? most_bundled_nodes : forest_batch_rows / needs.rows,
                                           most_bundled_nodes));
  const int64_t affordable = room / 2 / (needs.fit_bytes + needs.list_bytes);
  return std::clamp<int64_t>(std::min(wanted, affordable), 1, gpu ? most_gpu_step_nodes : most_cpu_trees);
}

// Returns how many fits it takes at once, of batches of about one size.
int plan_workspace(FitNeeds needs, Parallelism workers, int64_t fits, int64_t room, int64_t pool_bytes,
                   WorkspacePlan& plan) {
  int64_t trees = trees_together(needs, workers, fits, room);
  const int64_t together =
      needs.forest ? 1 : divide_up(fits, divide_up(fits, std::max<int64_t>(trees / needs.outputs, 1)));
  if (!needs.forest) trees = std::min(trees, together * needs.outputs);
  needs.histograms.trees = trees;
  plan.threads = workers.threads;
  plan.trees = static_cast<int>(trees);
  plan.steps = plan_steps(needs.histograms, workers, pool_bytes);
  return static_cast<int>(together);
}

// As many as can each fill their lanes, and more where a fit has too little work for so many threads.
// A forest's threads seldom meet, but its fits differ in cost, so a group should have several in turn.
int64_t thread_groups_for(const FitNeeds& needs, int64_t fits) {
  constexpr int64_t values_per_thread = 400'000;
  const int64_t threads = needs.parallelism.threads;
  const int64_t fewest_fits = needs.forest ? 4
                              : fills_lanes(needs)
                                  ? divide_up<int64_t>(most_bundled_nodes * 3 / 4, needs.outputs)
                                  : 1;
  const int64_t most_threads =
      needs.forest
          ? 16
          : std::clamp<int64_t>(needs.rows * needs.values_per_row * needs.outputs / values_per_thread, 1, 4);
  const int64_t most = std::min(fits, threads);
  const int64_t wanted = std::min(std::max(fits / fewest_fits, divide_up(threads, most_threads)), most);
  // Near that, the number that divides both threads and fits best.
  const auto busy_share = [&](int64_t groups) {
    const int64_t each = threads / groups;
    return static_cast<double>(each * fits) / static_cast<double>(threads * divide_up(fits, groups));
  };
  int64_t best = wanted;
  for (int64_t groups = divide_up<int64_t>(2 * wanted, 3); groups <= std::min(2 * wanted, most); ++groups) {
    if (busy_share(groups) > 1.1 * busy_share(best)) best = groups;
  }
  return best;
}

}  // namespace

int ResourcePlan::trees_at_once() const {
  const auto of = [](const WorkspacePlan& plan) { return plan.growers() * plan.of_grower().trees; };
  return std::max(of(whole_rank), thread_groups * of(group));
}

int64_t ResourcePlan::pool_bytes() const {
  const auto of = [](const WorkspacePlan& plan) {
    return plan.growers() * plan.of_grower().steps.pool_size();
  };
  return int64_bytes * std::max(of(whole_rank), thread_groups * of(group));
}

FitRoom room_for(const FitNeeds& needs, int64_t free_host_bytes, int64_t free_gpu_bytes) {
  const int64_t host = free_host_bytes - needs.scratch_bytes();
  return {host, needs.parallelism.gpu ? free_gpu_bytes - std::min(free_gpu_bytes / 4, gpu_reserve) : host};
}

int64_t gpu_bytes_to_leave(int64_t room) { return room + std::min(room / 3 + 1, gpu_reserve); }

ResourcePlan divide_resources(const FitNeeds& needs, FitRoom room, int64_t fits, Fitting fitting) {
  const auto [gpu, ranks, threads] = needs.parallelism;
  const bool forest = needs.forest;
  ResourcePlan plan;
  // It only saves time, so it leaves room for the largest model that there could be.
  const int64_t model_bytes =
      fitting == Fitting::results
          ? std::min(needs.trees, room.host / needs.largest_tree_bytes + 1) * needs.largest_tree_bytes
          : 0;
  if (!gpu && needs.rows_by_slot_bytes > 0 &&
      needs.rows_by_slot_bytes <= (room.host - needs.least_device_bytes()) / 4 - model_bytes) {
    plan.whole_rank.has_room_for_rows_by_slot = plan.group.has_room_for_rows_by_slot = true;
    room.device = room.host -= needs.rows_by_slot_bytes;
  }
  const int pools = gpu && forest && ranks > 1 ? 2 : 1;  // an owner's is beside the shared one
  const int64_t pool_bytes = (room.device - needs.least_device_bytes()) / 4 / pools;
  const int64_t largest_pool = gpu ? largest_gpu_pool : largest_cpu_pool;
  plan.fits_together = plan_workspace(needs, needs.parallelism, fits, std::min(room.device, room.host),
                                      std::min(pool_bytes, largest_pool), plan.whole_rank);
  plan.whole_rank.owner_steps =
      plan_steps(needs.histograms, {.gpu = gpu}, std::min(pool_bytes / (gpu ? 1 : threads), largest_pool));

  // None if that leaves too little memory for each of those that grow trees by themselves.
  const auto divided = [&](int groups) -> std::optional<ResourcePlan> {
    const int growers = forest ? threads : groups;
    if (gpu || ranks > 1 || growers == 1 || growers * needs.least_device_bytes() > room.host / 2) return {};
    ResourcePlan parts = plan;
    parts.whole_rank.grows_by_thread = forest;
    if (groups > 1) {
      parts.thread_groups = groups;
      parts.group_fits =
          plan_workspace(needs, {.threads = threads / groups}, divide_up<int64_t>(fits, groups),
                         room.host / groups, std::min(pool_bytes / groups, largest_pool), parts.group);
      parts.group.owner_steps = plan.whole_rank.owner_steps;
      parts.group.grows_by_thread = forest && parts.group.threads > 1;
    }
    divide_the_rest(needs, room.host, fitting, parts);
    const int trees = forest ? threads : groups * parts.group.trees;
    if (parts.whole_rank.steps.tree_bytes < trees * needs.largest_tree_bytes) return {};
    return parts;
  };
  const std::optional<ResourcePlan> ungrouped = divided(1);
  if (std::optional<ResourcePlan> grouped = divided(static_cast<int>(thread_groups_for(needs, fits)))) {
    if (ungrouped) grouped->model_bytes = ungrouped->model_bytes;  // a forest that is kept grows alone
    return *grouped;
  }
  if (ungrouped) return *ungrouped;
  divide_the_rest(needs, room.host, fitting, plan);
  return plan;
}

int64_t prediction_bytes(const Job& job, int outputs, int64_t train_rows, int64_t test_rows) {
  const int64_t out_of_fold = needs_out_of_fold(job) ? train_rows * job.search->cv.repeats : 0;
  const int64_t tested = has_final_fit(job) && job.run.predictions ? test_rows : 0;
  return std::max(out_of_fold, tested) * RowCollector::bytes_per_row(outputs);
}

int64_t model_schema_bytes(const Schema& schema) {
  constexpr int64_t feature_bytes = 128;  // its name, its importance and their lines
  return std::ssize(schema.feature_names) * feature_bytes + dictionary_bytes(schema.categories) * 7 / 4;
}

void check_room(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups) {
  for (const FitGroup& group : groups) {
    const ClassWeight& weights = group.params.class_weight;
    // So that a wrong name is refused now.
    if (weights.kind == ClassWeight::Kind::listed) listed_class_weights(table.training().schema, weights);
    const auto constraints = constraints_of(table.training().schema, group.params);
    if (context.job.start && constraints && !constraints->directions.empty())
      check_monotone(*context.job.start, constraints->directions);
  }
  const FitNeeds needs = needs_of(context, table, groups);
  find_room(context, needs, result_bytes(context, table) + unread_program_bytes, 0);
}

// What check_room left beside the fits may be resident by now, so it is no cause to refuse.
ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits, Fitting fitting) {
  const FitNeeds needs = needs_of(context, table, groups);
  const int64_t beside = unread_program_bytes + most_held_bytes(context.job, context.memory_bytes()) +
                         (fitting == Fitting::results ? result_bytes(context, table) : 0);
  ResourcePlan plan = divide_resources(needs, find_room(context, needs, 0, beside), fits, fitting);
  // Trials end in turn, so that little is lost when the time is up.
  if (context.job.is_auto()) {
    plan.fits_together = std::min(plan.fits_together, table.folds().count);
    plan.group_fits = 1;
  }
  plan.whole_rank.steps.row_bytes = message_bytes_per_row(context.comm, table.training().slab);
  return plan;
}

}  // namespace coppice
