// From margins to what a user sees: probabilities and a class, or a value.
#pragma once

#include <algorithm>
#include <memory>

#include "base/schema.h"
#include "model/calibration.h"
#include "objective/objective.h"

namespace coppice {

struct Link {
  ModelType type = ModelType::boosting;
  Task task = Task::regression;
  int classes = 0;
  int positive_class = 1;
  double threshold = 0.5;
  double trees = 1;                      // forests: margins are sums over this many trees...
  double centre = 0;                     // ...of targets less this
  std::optional<ObjectiveId> objective;  // boosting; none: the task's default
  int quantiles = 1;
  int main_output = 0;  // as in Schema

  std::shared_ptr<const Calibration> calibration;

  int outputs() const { return task == Task::multiclass ? classes : quantiles; }  // margins per row
  int columns() const { return has_classes(task) ? classes : quantiles; }         // results per row

  // A margin on a scale that is the same for any number of trees.
  double score_of(float margin) const { return type == ModelType::forest ? centre + margin / trees : margin; }

  // The value of a regression, or the positive class's probability.
  double single(float margin) const {
    if (calibration) return (*calibration)(score_of(margin));
    if (type == ModelType::forest) return score_of(margin);
    return objective_of(task, objective).predict(margin);
  }

  // The same for many rows, in a loop that the compiler can turn into vectors.
  void singles(const float* margins, size_t size, double* results) const {
    if (calibration) {
      for (size_t i = 0; i < size; ++i) results[i] = single(margins[i]);
      return;
    }
    if (type == ModelType::forest) {
      for (size_t i = 0; i < size; ++i) results[i] = centre + margins[i] / trees;
      return;
    }
    visit_objective(objective_of(task, objective).id, ObjectiveTable(), [&](auto row) {
      for (size_t i = 0; i < size; ++i) results[i] = row.predict(double{margins[i]});
    });
  }

  // Writes a row's `columns()` results from its margins, which lie `stride` apart.
  void apply(const float* margins, int64_t stride, double* results) const {
    if (!has_classes(task)) {
      for (int k = 0; k < quantiles; ++k) results[k] = single(margins[k * stride]);
      const auto is_number = [](double result) { return result == result; };
      if (quantiles > 1 && std::all_of(results, results + quantiles, is_number))
        std::sort(results, results + quantiles);  // so that they never cross
    } else if (task == Task::binary) {
      results[positive_class] = single(margins[0]);
      results[1 - positive_class] = 1 - results[positive_class];
    } else {
      for (int k = 0; k < classes; ++k) results[k] = margins[k * stride];
      if (type == ModelType::boosting) {
        const double highest = *std::max_element(results, results + classes);
        for (int k = 0; k < classes; ++k) results[k] = portable_exp(results[k] - highest);
      }
      double total = 0;
      for (int k = 0; k < classes; ++k) total += results[k];
      for (int k = 0; k < classes; ++k) results[k] /= total;
    }
  }

  int predicted_class(const double* probabilities) const {
    if (task == Task::binary)
      return probabilities[positive_class] > threshold ? positive_class : 1 - positive_class;
    return static_cast<int>(std::max_element(probabilities, probabilities + classes) - probabilities);
  }
};

inline Link boosting_link(const Schema& schema, std::optional<ObjectiveId> objective) {
  return {.task = schema.task,
          .classes = static_cast<int>(schema.classes.size()),
          .positive_class = schema.positive_class,
          .objective = objective,
          .quantiles = has_classes(schema.task) ? 1 : schema.outputs(),
          .main_output = schema.main_output()};
}

}  // namespace coppice
