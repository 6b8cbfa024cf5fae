#include "fit/fit_needs.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ensemble/boosting_setup.h"
#include "ensemble/forest_setup.h"
#include "kernels/api/cpu_tiles.h"
#include "metrics/scores.h"
#include "statistics/statistic_columns.h"

namespace coppice {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int deepest_counted = 40;

int depth_of(const Variant& variant) {
  return variant.max_depth == 0 ? deepest_counted : std::min(variant.max_depth, deepest_counted);
}

int64_t bytes_per_row(const FitDemands& demands) {
  const int64_t margin_sets = demands.forest ? demands.variants : demands.stops_early ? 3 : 2;
  return 8 + demands.objective_row_bytes + demands.statistic_row_bytes +
         margin_sets * (1 + demands.outputs * float_bytes);
}

// Each thread's histogram, tables and candidates, and the messages that sum histograms over the ranks.
int64_t bytes_for_sums(const FitDemands& demands, Parallelism workers) {
  const int64_t swept_nodes = demands.histograms.shares_passes ? most_swept_nodes : 0;
  const int64_t packed_tables =
      std::max(tile_tables_size(tile_features), swept_nodes * tile_tables_size(demands.packed_features));
  constexpr int64_t mebibyte = int64_t{1} << 20;
  const int64_t largest = demands.histograms.largest;
  const int64_t messages = std::clamp(4 * largest * int64_bytes, 2 * mebibyte, 8 * mebibyte);
  return workers.threads *
             (largest + packed_tables + (demands.histograms.shares_adds ? bundle_scratch_size : 0) +
              int64_t{demands.lanes} * 10 * max_codes) *
             int64_bytes +
         (workers.ranks > 1 ? messages : 0);
}

}  // namespace

FitDemands demands_of(const Job& job, const Slab& inputs, const Schema& schema, int64_t train_rows,
                      std::span<const FitGroup> groups) {
  const std::vector<std::vector<float>> no_edges;
  const TrainingRows rows{inputs, no_edges, schema};
  FitDemands demands{.forest = job.type == ModelType::forest, .outputs = rows.outputs()};
  if (demands.forest) demands.lanes = most_forest_lanes(rows);
  std::map<StatisticsLevel, Slab> layouts;
  for (const FitGroup& group : groups) {
    const Params& params = group.params;
    if (!layouts.contains(params.category_statistics)) {
      const StatisticColumns columns(schema, train_rows, params.category_statistics);
      const int64_t width = layouts.emplace(params.category_statistics, columns.layout_after(inputs))
                                .first->second.feature_count();
      // A copy of the rows by row and one by feature, the statistics on their way there, and their terms.
      if (columns.features() > 0) {
        demands.statistic_row_bytes =
            std::max(demands.statistic_row_bytes, (inputs.sparse ? 8 * columns.features() : 2 * width) +
                                                      columns.features() + 8 * columns.width + 24);
        demands.statistic_bytes =
            std::max(demands.statistic_bytes, columns.most_keys * (8 + 4 * columns.width));
      }
    }
    const Slab& layout = layouts.at(params.category_statistics);
    const FeatureRule features = demands.forest ? forest_features({layout, no_edges, schema}, params)
                                                : boosting_features(layout, params);
    demands.histograms.include(layout, features, demands.lanes);
    if (!demands.forest && !layout.sparse && features.summed == Summed::every_feature)
      demands.packed_features = std::max(demands.packed_features, layout.feature_count());
    demands.histograms.shares_adds =
        demands.histograms.shares_adds || (!demands.forest && features.summed == Summed::every_feature &&
                                           (!layout.sparse || layout.slots() <= most_bundled_slots));
    demands.values_per_row = layout.sparse ? divide_up(layout.feature_count(), 32) : layout.feature_count();
    demands.histograms.waiting = std::max<int64_t>(demands.histograms.waiting, params.max_leaves);
    // The values that quantiles are selected from and the leaves' numbers; a query's rows on their owner.
    const Fitted fitted = objective_of(schema.task, params.objective).facts.fitted;
    if (fitted != Fitted::by_newton_steps)
      demands.objective_row_bytes = fitted == Fitted::by_quantiles ? 20 : 72;
    demands.variants = std::max(demands.variants, std::ssize(group.variants));
    demands.stops_early = demands.stops_early || params.early_stopping_rounds > 0;
    demands.scores_out_of_bag = demands.scores_out_of_bag || params.oob_score;
    demands.trees = std::max(demands.trees, int64_t{group.rounds()} * (demands.forest ? 1 : demands.outputs));
    for (const Variant& variant : group.variants) {
      int64_t leaves = std::min(train_rows, int64_t{1} << depth_of(variant));
      if (params.max_leaves > 0) leaves = std::min(leaves, 2 * int64_t{params.max_leaves});
      demands.leaves = std::max(demands.leaves, leaves);
      demands.depth = std::max(demands.depth, depth_of(variant));
    }
  }
  // Trials end one by one, so that little is lost when the time is up. Only their outputs grow together.
  if (job.is_auto() && demands.outputs == 1) demands.histograms.shares_adds = false;
  return demands;
}

// A fit with category statistics has rows of its own, and would need them again.
void FitDemands::consider_rows_by_slot(const Slab& layout, int64_t rows, int64_t values) {
  const bool uses_them = !forest && layout.sparse && statistic_row_bytes == 0;
  rows_by_slot_bytes = uses_them ? coppice::rows_by_slot_bytes(rows, layout.slots(), values) : 0;
}

double most_sorted_share(const Job& job, std::span<const FitGroup> groups, double held_out_share) {
  constexpr double for_masks = 0.2;  // which any score takes
  const auto any_ranks = [](const auto& measures) {
    return std::ranges::any_of(measures, [](auto measure) { return is_curve_area(measure); });
  };
  const bool ranks = job.task_hint.task == Task::survival ||
                     (job.search && (any_ranks(job.search->scoring) ||
                                     std::ranges::any_of(job.search->scoring, is_of_order))) ||
                     std::ranges::any_of(
                         groups, [&](const FitGroup& group) { return any_ranks(group.params.eval_metrics); });
  return ranks ? 1 : std::clamp(held_out_share, for_masks, 1.0);
}

FitNeeds::FitNeeds(const FitDemands& demands, int64_t rank_rows, Parallelism workers)
    : FitDemands(demands),
      parallelism(workers),
      rows(std::max<int64_t>(1, rank_rows)),
      fit_bytes(rows * (bytes_per_row(demands) + (workers.gpu && stops_early ? 2 * float_bytes + 1 : 0)) +
                demands.statistic_bytes),
      list_bytes(rows * 2 * int64_t{sizeof(Entry)}),
      largest_tree_bytes(2 * leaves * (int64_t{sizeof(GrownNode)} + lanes * int64_bytes)),
      scoring_bytes(std::llround(static_cast<double>(rows * sorted_row_bytes) * sorted_share) +
                    (scores_out_of_bag ? rows * (9 + outputs * float_bytes) : 0)),
      history_bytes(workers.gpu && !forest ? rows * (2 * float_bytes + 2) : 0) {
  histograms.shares_passes = packed_features > 0 && is_worth_a_sweep(rows, packed_features);
  thread_bytes = workers.gpu ? 0 : bytes_for_sums(*this, workers);
}

int64_t FitNeeds::least_device_bytes() const {
  return fit_bytes + history_bytes + list_bytes + histograms.largest * int64_bytes;
}

int64_t FitNeeds::least_host_bytes() const {
  return scratch_bytes() + (parallelism.gpu ? fit_bytes : least_device_bytes());
}

}  // namespace coppice
