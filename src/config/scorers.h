// The names of scikit-learn's scorers and XGBoost's evaluation metrics, and the tasks that they fit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "objective/objective.h"

namespace coppice {

// The tasks that a setting fits.
struct TaskSet {
  unsigned bits = (1U << task_names.size()) - 1;

  bool has(Task task) const { return (bits >> static_cast<unsigned>(task) & 1U) != 0; }
  bool empty() const { return bits == 0; }
  constexpr TaskSet operator&(TaskSet other) const { return {bits & other.bits}; }
  constexpr TaskSet operator|(TaskSet other) const { return {bits | other.bits}; }
  constexpr TaskSet operator~() const { return TaskSet{~bits} & TaskSet(); }
  bool operator==(const TaskSet&) const = default;
};

constexpr TaskSet only(Task task) { return {1U << static_cast<unsigned>(task)}; }

inline constexpr TaskSet binary_only = only(Task::binary);
inline constexpr TaskSet multiclass_only = only(Task::multiclass);
inline constexpr TaskSet regression_only = only(Task::regression);
inline constexpr TaskSet classes_only = binary_only | multiclass_only;
inline constexpr TaskSet one_output_only = binary_only | regression_only;

// What follows the @ of a name, as in ndcg@10 or precision@1%.
struct Cutoff {
  double number = 0;  // zero: there is none
  bool is_percent = false;

  std::int64_t rows_of(std::int64_t total) const;  // a share is rounded up
};

// Higher is better. The lowest byte of a scorer or metric is one of these kinds, and the rest is its cutoff.
// NOLINTNEXTLINE(performance-enum-size)
enum class Scorer : std::uint64_t {
  neg_log_loss,
  roc_auc,
  roc_auc_ovr,
  average_precision,
  neg_brier_score,
  accuracy,
  balanced_accuracy,
  matthews_corrcoef,
  precision,
  precision_macro,
  precision_weighted,
  recall,
  recall_macro,
  recall_weighted,
  f1,
  f1_macro,
  f1_weighted,
  r2,
  neg_mean_squared_error,
  neg_root_mean_squared_error,
  neg_mean_absolute_error,
  neg_mean_absolute_percentage_error,
  neg_mean_poisson_deviance,
  neg_mean_gamma_deviance,
  neg_mean_tweedie_deviance,
  neg_mean_pinball_loss,
  ndcg,
  precision_at,
  recall_at,
  concordance,
};

// What history.csv follows.
// NOLINTNEXTLINE(performance-enum-size)
enum class EvalMetric : std::uint64_t {
  logloss,
  mlogloss,
  error,
  merror,
  auc,
  aucpr,
  rmse,
  mae,
  mape,
  poisson_nloglik,
  gamma_deviance,
  tweedie_nloglik,
  mphe,
  quantile,
  ndcg,
  aft_nloglik
};

template <class Score>
Score kind_of(Score score)
  requires std::same_as<Score, Scorer> || std::same_as<Score, EvalMetric>
{
  return static_cast<Score>(static_cast<std::uint8_t>(score));
}
Cutoff cutoff_of(Scorer scorer);
Cutoff cutoff_of(EvalMetric metric);

// None if it is unknown, or its cutoff is out of range. Metrics have LightGBM's names too.
std::optional<Scorer> find_scorer(std::string_view name);
std::optional<EvalMetric> find_eval_metric(std::string_view name);

std::string name_of(Scorer scorer);
std::string name_of(EvalMetric metric);

// In the order of the enumerations.
std::span<const std::string_view> scorer_names();
std::span<const std::string_view> eval_metric_names();

// roc_auc and average_precision also fit a regression, provided that its labels are 0 and 1.
TaskSet tasks_of(Scorer scorer);
TaskSet tasks_of(EvalMetric metric);

bool depends_on_positive_class(Scorer scorer);

// What a score follows from.
enum class Basis : std::uint8_t {
  row_sums,
  classes,  // the predicted ones, and not their probabilities
  curve,    // ROC or precision-recall, which need rows of two classes
  order,    // of the rows, in any other way
};
Basis basis_of(Scorer scorer);
Basis basis_of(EvalMetric metric);
inline bool scores_classes(Scorer scorer) { return basis_of(scorer) == Basis::classes; }

Scorer default_scorer(const Objective& objective);
inline Scorer default_scorer(Task task) { return default_scorer(objective_of(task)); }
EvalMetric default_eval_metric(const Objective& objective, double tweedie_power = 1.5);
std::vector<Scorer> usual_scorers(Task task);  // reported for test and validation rows, whatever the job asks

}  // namespace coppice
