#include "config/scorers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "base/text.h"

namespace coppice {
namespace {

struct NamedScore {
  std::string_view name;
  Basis basis;
  TaskSet tasks;
  bool depends_on_positive_class = false;
};

constexpr auto scorers = std::to_array<NamedScore>({
    {"neg_log_loss", Basis::row_sums, classes_only},
    {"roc_auc", Basis::curve, one_output_only},
    {"roc_auc_ovr", Basis::curve, classes_only},
    {"average_precision", Basis::curve, one_output_only, true},
    {"neg_brier_score", Basis::row_sums, classes_only},
    {"accuracy", Basis::classes, classes_only},
    {"balanced_accuracy", Basis::classes, classes_only},
    {"matthews_corrcoef", Basis::classes, classes_only},
    {"precision", Basis::classes, binary_only, true},
    {"precision_macro", Basis::classes, classes_only},
    {"precision_weighted", Basis::classes, classes_only},
    {"recall", Basis::classes, binary_only, true},
    {"recall_macro", Basis::classes, classes_only},
    {"recall_weighted", Basis::classes, classes_only},
    {"f1", Basis::classes, binary_only, true},
    {"f1_macro", Basis::classes, classes_only},
    {"f1_weighted", Basis::classes, classes_only},
    {"r2", Basis::row_sums, regression_only},
    {"neg_mean_squared_error", Basis::row_sums, regression_only},
    {"neg_root_mean_squared_error", Basis::row_sums, regression_only},
    {"neg_mean_absolute_error", Basis::row_sums, regression_only},
    {"neg_mean_absolute_percentage_error", Basis::row_sums, regression_only},
    {"neg_mean_poisson_deviance", Basis::row_sums, regression_only},
    {"neg_mean_gamma_deviance", Basis::row_sums, regression_only},
    {"neg_mean_tweedie_deviance", Basis::row_sums, regression_only},
    {"neg_mean_pinball_loss", Basis::row_sums, regression_only},
    {"ndcg@K", Basis::order, only(Task::ranking)},
    {"precision@K", Basis::order, binary_only, true},
    {"recall@K", Basis::order, binary_only, true},
    {"concordance", Basis::order, only(Task::survival)},
});
static_assert(scorers.size() == static_cast<std::size_t>(Scorer::concordance) + 1);

constexpr auto metrics = std::to_array<NamedScore>({
    {"logloss", Basis::row_sums, binary_only},
    {"mlogloss", Basis::row_sums, multiclass_only},
    {"error", Basis::row_sums, binary_only},
    {"merror", Basis::row_sums, multiclass_only},
    {"auc", Basis::curve, one_output_only},
    {"aucpr", Basis::curve, one_output_only, true},
    {"rmse", Basis::row_sums, regression_only},
    {"mae", Basis::row_sums, regression_only},
    {"mape", Basis::row_sums, regression_only},
    {"poisson-nloglik", Basis::row_sums, regression_only},
    {"gamma-deviance", Basis::row_sums, regression_only},
    {"tweedie-nloglik@P", Basis::row_sums, regression_only},
    {"mphe", Basis::row_sums, regression_only},
    {"quantile", Basis::row_sums, regression_only},
    {"ndcg@K", Basis::order, only(Task::ranking)},
    {"aft-nloglik", Basis::row_sums, only(Task::survival)},
});
static_assert(metrics.size() == static_cast<std::size_t>(EvalMetric::aft_nloglik) + 1);

template <std::size_t count>
constexpr std::array<std::string_view, count> names_of_scores(const std::array<NamedScore, count>& measures) {
  std::array<std::string_view, count> names;
  for (std::size_t i = 0; i < count; ++i) names[i] = measures[i].name;
  return names;
}

const NamedScore& row_of(Scorer scorer) { return scorers.at(static_cast<std::uint8_t>(scorer)); }
const NamedScore& row_of(EvalMetric metric) { return metrics.at(static_cast<std::uint8_t>(metric)); }

constexpr double cutoff_steps = 1e4;  // in one
constexpr std::uint64_t percent_bit = 1U << 8U;

Cutoff cutoff_in(std::uint64_t bits) {
  return {static_cast<double>(bits >> 9U) / cutoff_steps, (bits & percent_bit) != 0};
}

std::string name_with(std::string_view listed_name, Cutoff cutoff) {
  std::string name(listed_name.substr(0, listed_name.find('@')));
  return cutoff.number == 0 ? name : name + "@" + number_text(cutoff.number) + (cutoff.is_percent ? "%" : "");
}

template <class Score>
std::optional<Score> find_score(std::span<const NamedScore> table, std::string_view name) {
  const std::string stem(name.substr(0, name.find('@')));
  const auto position_of = [&](const std::string& listed_name) -> std::uint64_t {
    return std::ranges::find(table, listed_name, &NamedScore::name) - table.begin();
  };
  if (stem == name) {
    const std::uint64_t kind = position_of(stem == "ndcg" ? "ndcg@K" : stem);
    return kind < table.size() ? std::optional(static_cast<Score>(kind)) : std::nullopt;
  }
  const bool is_power = position_of(stem + "@P") < table.size();
  const std::uint64_t kind = position_of(stem + (is_power ? "@P" : "@K"));
  const bool is_percent = name.ends_with('%') && !is_power && stem != "ndcg";
  const std::string_view digits =
      name.substr(stem.size() + 1, name.size() - stem.size() - (is_percent ? 2 : 1));
  double number = 0;
  const bool is_number = std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end();
  const bool is_in_range = is_power     ? number >= 1 && number < 2
                           : is_percent ? number >= 1 / cutoff_steps && number <= 100
                                        : number >= 1 && number < 1e11 && number == std::trunc(number);
  if (kind == table.size() || !is_number || !is_in_range) return std::nullopt;
  return static_cast<Score>(kind | (is_percent ? percent_bit : 0) |
                            static_cast<std::uint64_t>(std::llround(number * cutoff_steps)) << 9U);
}

}  // namespace

std::int64_t Cutoff::rows_of(std::int64_t total) const {
  if (!is_percent) return std::llround(number);
  return divide_up<std::int64_t>(total * std::llround(number * cutoff_steps),
                                 std::llround(100 * cutoff_steps));
}

Basis basis_of(Scorer scorer) { return row_of(scorer).basis; }
Basis basis_of(EvalMetric metric) { return row_of(metric).basis; }

Cutoff cutoff_of(Scorer scorer) { return cutoff_in(static_cast<std::uint64_t>(scorer)); }
Cutoff cutoff_of(EvalMetric metric) { return cutoff_in(static_cast<std::uint64_t>(metric)); }

std::string name_of(Scorer scorer) { return name_with(row_of(scorer).name, cutoff_of(scorer)); }
std::string name_of(EvalMetric metric) { return name_with(row_of(metric).name, cutoff_of(metric)); }

std::optional<Scorer> find_scorer(std::string_view name) { return find_score<Scorer>(scorers, name); }

std::optional<EvalMetric> find_eval_metric(std::string_view name) {
  static const std::map<std::string_view, std::string_view> lightgbm = {{"binary_logloss", "logloss"},
                                                                        {"multi_logloss", "mlogloss"},
                                                                        {"binary_error", "error"},
                                                                        {"multi_error", "merror"},
                                                                        {"l1", "mae"},
                                                                        {"l2", "rmse"},
                                                                        {"mse", "rmse"},
                                                                        {"poisson", "poisson-nloglik"},
                                                                        {"gamma_deviance", "gamma-deviance"}};
  const auto alias = lightgbm.find(name);
  return find_score<EvalMetric>(metrics, alias == lightgbm.end() ? name : alias->second);
}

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

Scorer default_scorer(const Objective& objective) { return find_scorer(objective.facts.scorer).value(); }

EvalMetric default_eval_metric(const Objective& objective, double tweedie_power) {
  const std::string name = objective.facts.eval_metric;
  return find_eval_metric(name.ends_with('@') ? name + number_text(tweedie_power) : name).value();
}

std::vector<Scorer> usual_scorers(Task task) {
  if (task == Task::ranking || task == Task::survival) return {default_scorer(task)};
  if (task == Task::regression) {
    return {Scorer::r2, Scorer::neg_root_mean_squared_error, Scorer::neg_mean_absolute_error};
  }
  if (task == Task::multiclass) return {Scorer::accuracy, Scorer::neg_log_loss};
  return {Scorer::accuracy, Scorer::neg_log_loss, Scorer::roc_auc, Scorer::average_precision};
}

}  // namespace coppice
