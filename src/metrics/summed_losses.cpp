#include "metrics/summed_losses.h"

#include <cmath>
#include <stdexcept>

namespace coppice {
namespace {

Loss loss_of(EvalMetric metric) {
  switch (metric) {
    case EvalMetric::logloss:
      return Loss::logistic;
    case EvalMetric::mlogloss:
      return Loss::softmax;
    case EvalMetric::error:
      return Loss::binary_error;
    case EvalMetric::merror:
      return Loss::multiclass_error;
    case EvalMetric::rmse:
      return Loss::squared;
    case EvalMetric::mae:
      return Loss::absolute;
    case EvalMetric::mape:
      return Loss::relative;
    default:
      throw std::logic_error("a back end cannot sum " + name_of(metric));
  }
}

}  // namespace

std::vector<double> metrics_from_sums(Comm& comm, std::span<ExactSum> sums,
                                      std::span<const EvalMetric> metrics) {
  std::vector<double> values = sum_over_ranks(comm, sums);
  const double weight = values.back();
  values.pop_back();
  for (size_t m = 0; m < metrics.size(); ++m)
    values[m] = metrics[m] == EvalMetric::rmse ? std::sqrt(values[m] / weight) : values[m] / weight;
  return values;
}

bool can_evaluate_in_place(const Link& link, std::span<const EvalMetric> metrics) {
  const bool is_plain =
      has_classes(link.task) || (link.task == Task::regression && link.outputs() == 1 &&
                                 objective_of(link.task, link.objective).link == LinkKind::identity);
  return is_plain && std::ranges::all_of(metrics, [](EvalMetric metric) {
           return is_sum_over_rows(metric) && kind_of(metric) <= EvalMetric::mape;
         });
}

std::vector<double> evaluate_in_place(Comm& comm, LossSummer& summer, FitSlot slot, LossRows rows,
                                      std::span<const EvalMetric> metrics) {
  std::vector<Loss> losses(metrics.size() + 1, Loss::one);  // the last sums the weights
  for (size_t m = 0; m < metrics.size(); ++m) losses[m] = loss_of(metrics[m]);
  std::vector<ExactSum> sums;
  for (const std::vector<double>& parts : summer.sum_losses(slot, rows, losses))
    sums.emplace_back().add(parts);
  return metrics_from_sums(comm, sums, metrics);
}

}  // namespace coppice
