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

// Trees are batched until they have about this many rows on a rank: enough that a step's work hides its
// launches, its messages or its threads' meeting.
constexpr int64_t cpu_batch_rows = int64_t{1} << 19;
constexpr int64_t forest_batch_rows = int64_t{1} << 21;
constexpr int64_t gpu_batch_rows = int64_t{1} << 25;
constexpr int64_t most_trees_together = 32;

// What the fits need on the rank with the most rows.
struct Needs {
  HistogramNeeds histograms;
  int lanes = 2;
  int64_t rows = 0;
  int64_t fit_bytes = 0;      // weights, masks, margins and predictions
  int64_t tree_bytes = 0;     // row lists
  int64_t scoring_bytes = 0;  // on the host, for a moment

  int64_t least_bytes() const { return fit_bytes + tree_bytes + histograms.largest * int64_bytes; }
};

Needs find_needs(const JobContext& context, const TrainingRows& rows, std::span<const FitGroup> groups) {
  const bool forest = context.job.type == ModelType::forest;
  Needs needs{.lanes = forest ? most_forest_lanes(rows) : 2,
              .rows = std::max<int64_t>(1, context.comm.max(rows.slab.rows))};
  int64_t margin_sets = 2;
  for (const FitGroup& group : groups) {
    const Params& params = group.params;
    needs.histograms.include(rows.slab,
                             forest ? forest_features(rows, params) : boosting_features(rows.slab, params),
                             needs.lanes);
    margin_sets = std::max(margin_sets, std::ssize(group.variants));
    if (forest && params.class_weight.kind == ClassWeight::Kind::listed) {
      listed_class_weights(rows.schema, params.class_weight);  // so that a wrong name is refused now
    }
  }
  needs.fit_bytes = needs.rows * (6 + margin_sets * rows.outputs() * int64_t{sizeof(float)});
  needs.tree_bytes = needs.rows * 2 * int64_t{sizeof(Entry)};
  needs.scoring_bytes = needs.rows * 24;
  return needs;
}

void require_room(int64_t needed, int64_t room, std::string_view memory, std::string_view other_fix) {
  if (needed <= room) return;
  throw InputError("one fit needs {} of {} on a rank beside its rows, and {} is left; use more ranks{}",
                   bytes_text(needed), memory, bytes_text(std::max<int64_t>(room, 0)), other_fix);
}

int64_t trees_together(const JobContext& context, const Needs& needs, int64_t room) {
  const bool gpu = context.device.is_gpu();
  if (!gpu && context.comm.size() == 1 && context.placement.threads == 1) return 1;
  const bool forest = context.job.type == ModelType::forest;
  const int64_t batch_rows = gpu ? gpu_batch_rows : forest ? forest_batch_rows : cpu_batch_rows;
  const int64_t affordable = room / 2 / (needs.fit_bytes + needs.tree_bytes);
  return std::clamp<int64_t>(std::min(batch_rows / needs.rows, affordable), 1, most_trees_together);
}

}  // namespace

int64_t ResourcePlan::pool_bytes() const {
  return int64_bytes *
         std::max(whole_rank.steps.pool_size(), separate_threads * one_thread.steps.pool_size());
}

ResourcePlan plan_resources(const JobContext& context, const BinnedTable& table,
                            std::span<const FitGroup> groups, int64_t fits) {
  Comm& comm = context.comm;
  const TrainingRows& rows = table.training();
  const bool gpu = context.device.is_gpu();
  const bool forest = context.job.type == ModelType::forest;
  const int threads = context.placement.threads;
  const Needs needs = find_needs(context, rows, groups);

  const int64_t limit = context.job.run.memory_limit_bytes.value_or(context.placement.memory_bytes);
  int64_t host_room = comm.min(limit - resident_bytes());
  require_room(needs.scoring_bytes + (gpu ? needs.fit_bytes : needs.least_bytes()), host_room, "memory",
               ", or raise run.memory_limit if there is more");
  host_room -= needs.scoring_bytes;
  const int64_t room = gpu ? comm.min(context.device.free_bytes()) : host_room;
  if (gpu) require_room(needs.least_bytes(), room, "GPU memory", "");

  const int64_t pool_bytes =
      std::min((room - needs.least_bytes()) / 4, gpu ? largest_gpu_pool : largest_cpu_pool);
  ResourcePlan plan;
  plan.whole_rank = {threads, static_cast<int>(trees_together(context, needs, std::min(room, host_room))),
                     plan_steps(needs.histograms, {gpu, comm.size(), threads}, pool_bytes),
                     plan_steps(needs.histograms, {.gpu = gpu}, pool_bytes / (gpu ? 1 : threads))};
  plan.one_thread = {1, 1, plan.whole_rank.owner_steps};
  if (!forest) {
    plan.fits_together =
        static_cast<int>(std::clamp<int64_t>(plan.whole_rank.trees / rows.outputs(), 1, fits));
    plan.whole_rank.trees = std::min(plan.whole_rank.trees, plan.fits_together * rows.outputs());
  }
  if (!gpu && comm.size() == 1 && threads > 1 && (forest || fits >= threads) &&
      threads * needs.least_bytes() <= room / 2) {
    plan.separate_threads = threads;
  }

  // What is left holds trees: half for a kept forest, and the rest for growing, finishing and writing them.
  const int64_t in_flight = std::max(plan.whole_rank.trees, plan.separate_threads);
  const int64_t per_row = std::max<int64_t>(plan.fits_together, plan.separate_threads) * needs.fit_bytes +
                          (gpu ? 0 : in_flight * needs.tree_bytes);
  const int64_t rest = std::max<int64_t>(host_room - per_row - (gpu ? 0 : plan.pool_bytes()), mebibyte);
  plan.model_bytes = rest / 2;
  plan.whole_rank.steps.tree_bytes = rest / 8;
  plan.whole_rank.owner_steps.tree_bytes = plan.one_thread.steps.tree_bytes = rest / 8 / threads;
  plan.whole_rank.steps.row_bytes = message_bytes_per_row(comm, rows.slab);
  if (forest) {
    const int64_t largest_tree =
        2 * table.folds().rows.train * (int64_t{sizeof(GrownNode)} + needs.lanes * int64_bytes);
    plan.whole_rank.trees =
        static_cast<int>(std::clamp<int64_t>(rest / 8 / largest_tree, 1, plan.whole_rank.trees));
  }
  return plan;
}

}  // namespace coppice
