// The names of scikit-learn's scorers and XGBoost's evaluation metrics, and the tasks that they fit.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/task.h"

namespace coppice {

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

Scorer default_scorer(Task task);
EvalMetric default_eval_metric(Task task);
std::vector<Scorer> usual_scorers(Task task);  // reported for test and validation rows, whatever the job asks

}  // namespace coppice
