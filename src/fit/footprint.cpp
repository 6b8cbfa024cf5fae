#include "fit/footprint.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "fit/resources.h"
#include "kernels/api/cpu_tiles.h"

namespace coppice {
namespace {

constexpr int64_t plenty = int64_t{1} << 50;
constexpr int most_ranks = 1 << 20;
constexpr int64_t most_rank_rows = std::numeric_limits<int32_t>::max();

int64_t times(int64_t count, double bytes) { return std::llround(static_cast<double>(count) * bytes); }

// The CPU's feature-major copy of as many columns as its budget allows.
int64_t column_copy_bytes(const Slab& layout, int64_t rows) {
  int64_t bits = 0;
  for (const FeatureBins& feature : layout.features)
    bits += feature.codes() == 1 ? 0 : feature.codes() == 2 ? 1 : 8;
  return std::min(rows / 8 * bits, most_column_bytes(rows));
}

// The largest share of the rows that is sorted for a score.
double sorted_share(const Job& job, const TableEstimate& table) {
  const auto held_out = static_cast<double>(std::max(table.test_rows, table.validation_rows));
  double share = std::max(job.data.test_size.value_or(0), held_out / static_cast<double>(table.train_rows));
  if (table.schema.task != Task::binary) share = 0;
  if (job.search &&
      std::ranges::any_of(job.search->scoring, [](Scorer scorer) { return is_curve_area(scorer); })) {
    share = std::max(share, job.search->return_train_score ? 1.0 : 1.0 / job.search->cv.folds);
  }
  return std::min(share, 1.0);
}

// A pool is only touched as far as shallow trees reach into it.
int64_t used_pool_bytes(const FitNeeds& needs, const StepLimits& steps, int64_t trees) {
  const int64_t nodes = trees * std::min<int64_t>(needs.leaves, int64_t{1} << 20) / 2 + 1;
  const int64_t built = std::min(steps.step_size, nodes * needs.histograms.largest);
  constexpr int planned_levels = 12;
  const int64_t waiting =
      int64_t{steps.kept_count} * std::clamp(needs.depth - 2, 1, planned_levels) / planned_levels;
  const int64_t kept = std::min(waiting + needs.histograms.waiting, nodes / 2) * steps.kept_size;
  return (built + kept) * int64_t{sizeof(int64_t)};
}

}  // namespace

Hardware find_hardware(Comm& world, const Placement& placement, const Device& device, const Job& job) {
  Hardware hardware{.gpu = device.is_gpu(),
                    .threads = placement.threads,
                    .host_bytes = job.run.memory_limit_bytes.value_or(placement.memory_bytes),
                    .program_bytes = world.max(resident_bytes())};
  if (hardware.gpu) hardware.gpu_bytes = world.min(device.free_bytes());
  if (hardware.program_bytes > hardware.host_bytes) {
    throw InputError(
        "a rank may use {} of memory, but the program alone takes {}, so no number of ranks is enough; {}",
        bytes_text(hardware.host_bytes), bytes_text(hardware.program_bytes),
        job.run.memory_limit_bytes ? "raise run.memory_limit" : "ask for more, or put fewer ranks on a node");
  }
  return hardware;
}

MemoryModel::MemoryModel(const Job& job, std::span<const FitGroup> groups, const TableEstimate& table,
                         const Hardware& hardware)
    : job_(job), table_(table), hardware_(hardware) {
  demands_ = demands_of(job, table.layout, table.schema, table.train_rows, groups);
  const auto given = static_cast<double>(std::max(table.test_rows, table.validation_rows));
  demands_.sorted_share = most_sorted_share(
      job, groups, std::max(job.data.test_size.value_or(0), given / static_cast<double>(table.train_rows)));
  if (has_final_fit(job)) schema_bytes_ = model_schema_bytes(table.schema);
  if (job.search)
    fits_ = (job.is_auto() ? largest_auto_wave : std::ssize(groups)) * nominal_folds(*job.search);
}

int64_t MemoryModel::fold_bytes(int64_t rows, int team_ranks) const {
  constexpr int64_t masks = 4;
  const int64_t set_aside = times(table_.train_rows, job_.data.test_size.value_or(0));
  // Each value of data.for_each has predictions of its own rows.
  const int64_t shares = team_ranks * std::max<int64_t>(table_.searches / std::ssize(job_.data.labels()), 1);
  return rows * (masks + (job_.search ? 4 : 0)) + prediction_bytes(job_, demands_.outputs,
                                                                   (table_.train_rows - set_aside) / shares,
                                                                   (table_.test_rows + set_aside) / shares);
}

// A guess: how far trees grow depends on the labels. The run checks a forest's real size as it grows.
int64_t MemoryModel::tree_bytes() const {
  const int64_t rows_per_leaf = !demands_.forest ? 32 : !has_classes(table_.schema.task) ? 2 : 8;
  // Whichever of the rows and the depth is tighter counts most, and no tree fills its last levels.
  const double by_rows = static_cast<double>(table_.train_rows) / static_cast<double>(rows_per_leaf) + 1;
  const double by_depth = 0.6 * static_cast<double>(demands_.leaves);
  const int64_t leaves = 1 + std::llround(1 / (1 / by_rows + 1 / by_depth));
  return leaves * (2 * (int64_t{sizeof(TreeNode)} + 8) + 4);
}

int64_t MemoryModel::training_bytes(const FitNeeds& needs, int64_t host_room, int64_t gpu_room,
                                    bool of_device) const {
  const bool gpu = needs.parallelism.gpu;
  const ResourcePlan plan =
      divide_resources(needs, room_for(needs, host_room, gpu_room), fits_, Fitting::results);
  const int64_t fits = plan.fits_at_once();
  const WorkspacePlan& workspace = plan.thread_groups > 0 ? plan.group : plan.whole_rank;
  const WorkspacePlan grower = workspace.of_grower();
  const int64_t growers = int64_t{std::max(1, plan.thread_groups)} * workspace.growers();
  const int64_t trees = growers * grower.trees;
  if (of_device)
    return fits * needs.fit_bytes + needs.history_bytes + trees * needs.list_bytes + plan.pool_bytes();

  // Rows that are held out, or not drawn, have a tree's statistics and marks, but no entry.
  const double folds = job_.search ? nominal_folds(*job_.search) : 1;
  const double fitted = (1 - job_.data.test_size.value_or(0)) * (folds > 1 && fits > 1 ? 1 - 1 / folds : 1);
  int64_t bytes =
      fits * needs.fit_bytes + needs.thread_bytes +
      times(needs.rows * sorted_row_bytes * std::max(1, plan.thread_groups), sorted_share(job_, table_));
  if (!gpu) {
    bytes += times(trees * needs.list_bytes, (1 + fitted * (needs.forest ? 0.632 : 1)) / 2);
    bytes += workspace.has_room_for_rows_by_slot ? needs.rows_by_slot_bytes : 0;
    bytes += growers * used_pool_bytes(needs, grower.steps, grower.trees);
  }
  const int64_t kept_trees = !has_final_fit(job_)                    ? 0
                             : job_.ensemble() == EnsembleKind::none ? needs.trees
                                                                     : ensemble_size * needs.trees;
  const int64_t growing_trees = needs.forest ? trees * (3 + needs.variants) : trees;
  return bytes + std::min(times(kept_trees * tree_bytes(), 1.5), plan.model_bytes) +
         growing_trees * tree_bytes();
}

Footprint MemoryModel::on(int team_ranks) const {
  const int threads = hardware_.threads;
  Footprint footprint;
  for (const int64_t rows : {table_.train_rows, table_.validation_rows, table_.test_rows}) {
    footprint.rows += divide_up<int64_t>(rows, team_ranks);
  }
  const int64_t rows = footprint.rows;
  const int64_t slab = times(rows, table_.slab_bytes_per_row);
  footprint.table_bytes = slab + times(rows, table_.other_bytes_per_row) + table_.fixed_bytes;
  const StatisticColumns columns(table_.schema, table_.train_rows, job_.task_hint.statistics);
  if (columns.features() > 0)
    footprint.table_bytes += 4 * rows * (std::ssize(table_.schema.categories) + std::ssize(columns.pairs)) +
                             16 * columns.most_keys;
  const int64_t program = hardware_.program_bytes + late_program_bytes;
  const int64_t reading = std::max(
      {table_.peak_bytes, program + table_.counting_bytes, program + table_.survey_bytes(threads, team_ranks),
       program + footprint.table_bytes + table_.binning_bytes(threads, team_ranks)});
  const int64_t held = program + footprint.table_bytes + fold_bytes(rows, team_ranks) + schema_bytes_ +
                       (hardware_.gpu ? 0 : column_copy_bytes(table_.layout, rows));

  FitDemands demands = demands_;
  demands.consider_rows_by_slot(table_.layout, rows, slab / 2 - 4 * rows);  // beside each row's start
  const FitNeeds needs(demands, rows, {hardware_.gpu, team_ranks, threads});
  const FitNeeds on_gpu(demands_, rows, {true, team_ranks, threads});
  footprint.least_host_bytes = std::max(reading, held + needs.least_host_bytes());
  footprint.least_gpu_bytes = slab + gpu_bytes_to_leave(on_gpu.least_device_bytes());

  const int64_t host_room = std::max(hardware_.host_bytes, footprint.least_host_bytes) - held;
  const int64_t gpu_room = std::max(hardware_.gpu_bytes.value_or(plenty), footprint.least_gpu_bytes) - slab;
  footprint.host_bytes = std::max(reading, held + training_bytes(needs, host_room, gpu_room, false));
  footprint.gpu_bytes = slab + training_bytes(on_gpu, host_room, gpu_room, true);
  return footprint;
}

bool MemoryModel::fits_on(int team_ranks) const {
  const Footprint footprint = on(team_ranks);
  return footprint.rows <= most_rank_rows && footprint.least_host_bytes <= hardware_.host_bytes &&
         (!hardware_.gpu || footprint.least_gpu_bytes <= hardware_.gpu_bytes.value_or(plenty));
}

std::optional<int> MemoryModel::fewest_ranks() const {
  int enough = 1;
  for (; !fits_on(enough); enough *= 2) {
    if (enough >= most_ranks) return std::nullopt;
  }
  for (int too_few = enough / 2; enough - too_few > 1;) {
    const int middle = (too_few + enough) / 2;
    (fits_on(middle) ? enough : too_few) = middle;
  }
  return enough;
}

int MemoryModel::smallest_team(int ranks) const {
  for (int size = 1; size < ranks; ++size) {
    if (ranks % size == 0 && ranks / size <= fits_ && fits_on(size)) return size;
  }
  return ranks;
}

int MemoryModel::team_ranks(int ranks) const {
  const TeamSize& asked = job_.run.ranks_per_fit;
  if (asked.kind == TeamSize::Kind::all) return ranks;
  if (asked.kind == TeamSize::Kind::smallest) return smallest_team(ranks);
  // So that a job that was written for a cluster also runs on a laptop.
  if (asked.ranks >= ranks) return ranks;
  if (ranks % asked.ranks != 0) {
    throw InputError(
        "run.ranks_per_fit is {}, which does not divide the {} ranks; change one of them, or use auto",
        asked.ranks, ranks);
  }
  return asked.ranks;
}

// A sentence on the text that takes much of the memory, if any does.
std::string MemoryModel::costly_text(int64_t rows) const {
  const int64_t much = hardware_.host_bytes / 8;
  if (table_.counting_bytes > much) {
    const Categories& largest = *std::ranges::max_element(
        table_.schema.categories, {}, [](const Categories& one) { return dictionary_bytes({&one, 1}); });
    return fmt::format(
        ". Every rank holds the {} of {}; if it is an id or free text, leave it out with data.drop",
        count_text(std::ssize(largest.values), "distinct value"),
        in_quotes(table_.schema.feature_names[largest.feature]));
  }
  const int64_t kept = times(rows, table_.kept_text_bytes);
  return kept > much ? fmt::format(". The text of data.keep takes {} of it", bytes_text(kept)) : "";
}

std::string MemoryModel::shortage(int team_ranks, int ranks) const {
  const Footprint footprint = on(team_ranks);
  const bool of_host = footprint.least_host_bytes > hardware_.host_bytes;
  std::string text = fmt::format("the job cannot fit on {}{}: ", team_ranks < ranks ? "teams of " : "",
                                 count_text(team_ranks, "rank"));
  if (footprint.rows > most_rank_rows) {
    text += fmt::format("a rank would hold {}, past the limit of 2^31", count_text(footprint.rows, "row"));
  } else {
    text += fmt::format("a rank needs {} of {}memory for its {}, and may use {}",
                        bytes_text(of_host ? footprint.least_host_bytes : footprint.least_gpu_bytes),
                        of_host ? "" : "GPU ", count_text(footprint.rows, "row"),
                        bytes_text(of_host ? hardware_.host_bytes : hardware_.gpu_bytes.value_or(0)));
  }
  const std::string_view key = of_host ? "run.memory_limit" : "run.gpu_memory_limit";
  const std::optional<int> enough = fewest_ranks();
  if (!enough) {
    return text + fmt::format(
                      ". No number of ranks is enough; raise {} if there is more, or use fewer features or a "
                      "lower max_bin{}",
                      key, of_host ? costly_text(footprint.rows) : "");
  }
  return text + fmt::format(". It needs {}{} with that much each; or raise {} if there is more{}",
                            team_ranks < ranks ? "run.ranks_per_fit of at least " : "at least ",
                            count_text(*enough, "rank"), key, of_host ? costly_text(footprint.rows) : "");
}

Admission admit_job(const Job& job, std::span<const FitGroup> groups, const TableEstimate& table,
                    const Hardware& hardware, int ranks) {
  const MemoryModel model(job, groups, table, hardware);
  const int team_ranks = model.team_ranks(ranks);
  if (!model.fits_on(team_ranks)) throw InputError("{}", model.shortage(team_ranks, ranks));
  const Footprint footprint = model.on(team_ranks);
  return {team_ranks, footprint.host_bytes, hardware.gpu ? footprint.gpu_bytes : 0};
}

}  // namespace coppice
