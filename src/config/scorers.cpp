#include "config/scorers.h"

#include <algorithm>
#include <array>

namespace coppice {
namespace {

struct NamedScore {
  std::string_view name;
  TaskSet tasks;
  bool depends_on_positive_class = false;
};

constexpr auto scorers = std::to_array<NamedScore>({
    {"neg_log_loss", classes_only},
    {"roc_auc", one_output_only},
    {"roc_auc_ovr", classes_only},
    {"average_precision", one_output_only, true},
    {"neg_brier_score", classes_only},
    {"accuracy", classes_only},
    {"balanced_accuracy", classes_only},
    {"matthews_corrcoef", classes_only},
    {"precision", binary_only, true},
    {"precision_macro", classes_only},
    {"precision_weighted", classes_only},
    {"recall", binary_only, true},
    {"recall_macro", classes_only},
    {"recall_weighted", classes_only},
    {"f1", binary_only, true},
    {"f1_macro", classes_only},
    {"f1_weighted", classes_only},
    {"r2", regression_only},
    {"neg_mean_squared_error", regression_only},
    {"neg_root_mean_squared_error", regression_only},
    {"neg_mean_absolute_error", regression_only},
    {"neg_mean_absolute_percentage_error", regression_only},
});
static_assert(scorers.size() == static_cast<std::size_t>(Scorer::neg_mean_absolute_percentage_error) + 1);

constexpr auto metrics = std::to_array<NamedScore>({
    {"logloss", binary_only},
    {"mlogloss", multiclass_only},
    {"error", binary_only},
    {"merror", multiclass_only},
    {"auc", one_output_only},
    {"aucpr", one_output_only, true},
    {"rmse", regression_only},
    {"mae", regression_only},
    {"mape", regression_only},
});
static_assert(metrics.size() == static_cast<std::size_t>(EvalMetric::mape) + 1);

template <std::size_t count>
constexpr std::array<std::string_view, count> names_of_scores(const std::array<NamedScore, count>& measures) {
  std::array<std::string_view, count> names;
  for (std::size_t i = 0; i < count; ++i) names[i] = measures[i].name;
  return names;
}

const NamedScore& row_of(Scorer scorer) { return scorers.at(static_cast<std::size_t>(scorer)); }
const NamedScore& row_of(EvalMetric metric) { return metrics.at(static_cast<std::size_t>(metric)); }

}  // namespace

std::string_view name_of(Scorer scorer) { return row_of(scorer).name; }
std::string_view name_of(EvalMetric metric) { return row_of(metric).name; }

std::span<const std::string_view> scorer_names() {
  static constexpr auto names = names_of_scores(scorers);
  return names;
}

std::span<const std::string_view> eval_metric_names() {
  static constexpr auto names = names_of_scores(metrics);
  return names;
}

TaskSet tasks_of(Scorer scorer) { return row_of(scorer).tasks; }
TaskSet tasks_of(EvalMetric metric) { return row_of(metric).tasks; }

bool depends_on_positive_class(Scorer scorer) { return row_of(scorer).depends_on_positive_class; }

Scorer default_scorer(Task task) { return task == Task::regression ? Scorer::r2 : Scorer::accuracy; }

EvalMetric default_eval_metric(const Objective& objective) {
  return static_cast<EvalMetric>(std::ranges::find(metrics, objective.facts.eval_metric, &NamedScore::name) -
                                 metrics.begin());
}

std::vector<Scorer> usual_scorers(Task task) {
  if (task == Task::regression) {
    return {Scorer::r2, Scorer::neg_root_mean_squared_error, Scorer::neg_mean_absolute_error};
  }
  if (task == Task::multiclass) return {Scorer::accuracy, Scorer::neg_log_loss};
  return {Scorer::accuracy, Scorer::neg_log_loss, Scorer::roc_auc, Scorer::average_precision};
}

}  // namespace coppice
