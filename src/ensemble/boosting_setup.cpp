#include "ensemble/boosting_setup.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "ensemble/outliers.h"

namespace coppice {
namespace {

// Returns the factor.
double weigh_positives(Comm& comm, const TrainingRows& rows, const Params& params,
                       std::vector<float>& weights) {
  if (rows.schema.task == Task::multiclass) return 1;
  double factor = params.scale_pos_weight.value_or(1);
  if (!params.scale_pos_weight) {
    const std::vector<double> totals = weight_by_class(comm, rows.labels, weights, 2);
    if (totals[0] > 0 && totals[1] > 0) factor = totals[0] / totals[1];
  }
  if (factor == 1) return factor;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (rows.labels[row] == 1) weights[row] = static_cast<float>(weights[row] * factor);
  }
  if (std::isinf(largest_weight(comm, weights))) {
    throw InputError("scale_pos_weight {} takes a row's weight past the range of float32; lower it", factor);
  }
  return factor;
}

// Only the differences between the classes' margins matter, so they are centred.
std::vector<float> intercept_by_class(Comm& comm, const TrainingRows& rows, const Objective& objective,
                                      std::span<const float> weights) {
  std::vector<double> margins = weight_by_class(comm, rows.labels, weights, rows.classes());
  const double total = std::accumulate(margins.begin(), margins.end(), 0.0);
  for (double& weight : margins) weight = objective.intercept({weight / total});
  const double mean = std::accumulate(margins.begin(), margins.end(), 0.0) / rows.classes();
  std::vector<float> intercept(margins.size());
  std::ranges::transform(margins, intercept.begin(),
                         [&](double margin) { return static_cast<float>(margin - mean); });
  return intercept;
}

std::vector<float> find_intercept(Comm& comm, const TrainingRows& rows, const Params& params,
                                  std::span<const float> weights, bool reweighted) {
  const Objective& objective = objective_of(rows.schema.task, params.objective);
  if (!params.base_score && rows.outputs() > 1) return intercept_by_class(comm, rows, objective, weights);
  const double margin =
      params.base_score ? objective.margin_of(*params.base_score)
                        : objective.intercept({weighted_mean(comm, rows.labels, weights).mean, reweighted});
  std::vector<float> intercept(rows.outputs(), static_cast<float>(margin));
  return intercept;
}

// From a mean that outliers have dragged away, the other rows would take most of the rounds to come back.
std::vector<float> typical_intercept(Comm& comm, const TrainingRows& rows, const Params& params,
                                     std::vector<float> weights, float median_target) {
  if (!rows.has_classes() && !params.base_score) return {median_target};
  for (float& weight : weights) weight = weight > 0 ? 1 : 0;
  return find_intercept(comm, rows, params, weights, false);
}

// Fifteen bits blur the ordinary rows when a few are far larger, and nothing damps a leaf whose hessian
// rounds to almost nothing when reg_lambda and min_child_weight are both zero.
int choose_gradient_bits(Comm& comm, const TrainingRows& rows, const Params& params,
                         std::span<const float> weights, bool reweighted) {
  constexpr double widest_narrow_spread = 1024;
  const int64_t count = comm.sum(std::ranges::count_if(weights, [](float weight) { return weight > 0; }));
  const bool uniform = rows.has_classes() && !rows.weights && !reweighted;
  const bool wide = (params.reg_lambda == 0 && params.min_child_weight == 0) ||
                    bits_per_term(count, small_sum_bits) < narrow_bits ||
                    (!uniform && gradient_spread(comm, rows, weights) > widest_narrow_spread);
  return wide ? bits_per_term(count, 62) : narrow_bits;
}

int32_t share_of(int32_t count, double fraction) {
  // In float32, as XGBoost has it: 0.7 of 10 is 7.
  return std::max(1, static_cast<int32_t>(static_cast<float>(fraction) * static_cast<float>(count)));
}

}  // namespace

FeatureRule boosting_features(const Slab& slab, const Params& params) {
  FeatureRule rule;
  rule.per_tree = share_of(slab.feature_count(), params.colsample_bytree);
  rule.per_level = share_of(rule.per_tree, params.colsample_bylevel);
  rule.per_node = share_of(rule.per_level, params.colsample_bynode);
  // Summing a node's own features loses subtraction and the packed kernel, so they must be few.
  if (!slab.sparse && 6 * rule.per_node <= slab.feature_count()) rule.summed = Summed::listed_features;
  return rule;
}

GrowthRule BoostingSetup::growth_of(int64_t tree) const {
  GrowthRule rule = growth;
  rule.key = derive_key(derive_key(random_state, Purpose::tree), tree);
  return rule;
}

UnroundedRows BoostingSetup::unrounded_rows(const TrainingRows& rows, const GradientRule& rule,
                                            std::span<const float> predictions) const {
  UnroundedRows unrounded;
  for_each_row(rows.slab, [&](int32_t row, int64_t global_row) {
    if (weights[row] == 0 || !is_sampled(rule, split_row(global_row))) return;
    const float prediction = predictions[int64_t{rule.output} * rows.slab.rows + row];
    const Gradient pair = gradient(objective, rule.output, prediction, rows.labels[row], 1);
    unrounded.push_back({row, pair.g, pair.h, weights[row]});
  });
  return unrounded;
}

BoostingSetup set_up_boosting(Comm& comm, const TrainingRows& rows, const Params& params,
                              std::span<const uint8_t> trained) {
  BoostingSetup setup{.objective = objective_of(rows.schema.task, params.objective).id,
                      .random_state = params.random_state};
  setup.weights = weights_within(rows, trained);
  const bool reweighted = weigh_positives(comm, rows, params, setup.weights) != 1;
  setup.gradient_bits = choose_gradient_bits(comm, rows, params, setup.weights, reweighted);
  const Outliers outliers = setup.gradient_bits == narrow_bits
                                ? Outliers()
                                : find_outliers(comm, rows, trained, ModelType::boosting, false);
  if (outliers.rescales) setup.rescaled = {setup.gradient_bits, setup.gradient_bits};
  setup.intercept = outliers.rescales
                        ? typical_intercept(comm, rows, params, setup.weights, outliers.median_target)
                        : find_intercept(comm, rows, params, setup.weights, reweighted);

  const bool leaves_bind =
      params.max_depth == 0 || params.max_depth > 30 || params.max_leaves < 1 << params.max_depth;
  setup.growth = {.split = {.narrow = setup.gradient_bits == narrow_bits,
                            .lambda = params.reg_lambda,
                            .alpha = params.reg_alpha,
                            .max_delta_step = params.max_delta_step,
                            .min_child_weight = params.min_child_weight,
                            .one_hot_below = params.max_cat_to_onehot,
                            .most_chosen = params.max_cat_threshold - 1},
                  .features = boosting_features(rows.slab, params),
                  .max_depth = params.max_depth,
                  .max_leaves = leaves_bind ? params.max_leaves : 0,
                  .best_first = params.grow_policy == GrowPolicy::lossguide,
                  .min_gain = params.gamma};
  return setup;
}

}  // namespace coppice
