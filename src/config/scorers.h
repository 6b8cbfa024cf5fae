// The names of scikit-learn's scorers and XGBoost's evaluation metrics, and the tasks that they fit.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "objective/objective.h"

namespace coppice {

// The tasks that a setting fits.
struct TaskSet {
  bool binary = true;
  bool multiclass = true;
  bool regression = true;

  bool has(Task task) const {
    if (task == Task::regression) return regression;
    return task == Task::binary ? binary : multiclass;
  }
  bool empty() const { return !binary && !multiclass && !regression; }
  TaskSet operator&(TaskSet other) const {
    return {binary && other.binary, multiclass && other.multiclass, regression && other.regression};
  }
  bool operator==(const TaskSet&) const = default;
};

inline constexpr TaskSet binary_only{true, false, false};
inline constexpr TaskSet multiclass_only{false, true, false};
inline constexpr TaskSet regression_only{false, false, true};
inline constexpr TaskSet classes_only{true, true, false};
inline constexpr TaskSet one_output_only{true, false, true};

// Higher is better.
enum class Scorer : std::uint8_t {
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
};

// What history.csv follows.
enum class EvalMetric : std::uint8_t { logloss, mlogloss, error, merror, auc, aucpr, rmse, mae, mape };

std::string_view name_of(Scorer scorer);
std::string_view name_of(EvalMetric metric);

// In the order of the enumerations.
std::span<const std::string_view> scorer_names();
std::span<const std::string_view> eval_metric_names();

// roc_auc and average_precision also fit a regression, provided that its labels are 0 and 1.
TaskSet tasks_of(Scorer scorer);
TaskSet tasks_of(EvalMetric metric);

bool depends_on_positive_class(Scorer scorer);

Scorer default_scorer(Task task);
EvalMetric default_eval_metric(const Objective& objective);
std::vector<Scorer> usual_scorers(Task task);  // reported for test and validation rows, whatever the job asks

}  // namespace coppice
