#include "dataset/starting_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace coppice {

void check_same_features(const Model& start, std::span<const std::string> features) {
  if (start.type != ModelType::boosting)
    throw InputError("model.init_from is a forest; only a boosted model can go on");
  if (start.schema.statistics || start.calibration)
    throw InputError(
        "model.init_from has category statistics or a calibration; only a model without them can go on");
  const std::set<std::string> old(start.schema.feature_names.begin(), start.schema.feature_names.end());
  const std::set<std::string> now(features.begin(), features.end());
  std::vector<std::string> different;
  std::ranges::set_symmetric_difference(old, now, std::back_inserter(different));
  if (different.empty()) return;
  throw InputError(
      "model.init_from and data.train differ in the features {}; give both the same, with data.features or "
      "data.drop",
      some_names(different));
}

void check_same_outputs(const Model& start, const Schema& label, const TaskHint& hint) {
  const Schema& old = start.schema;
  const auto refuse = [](std::string_view what, const std::string& there, const std::string& here) {
    throw InputError("model.init_from has the {} {}, but this job has {}; give it the same", what, there,
                     here);
  };
  const auto objective_name = [](Task task, std::optional<ObjectiveId> id) {
    return objective_of(task, id).facts.name;
  };
  const Objective& trained = objective_of(old.task, start.objective);
  std::vector<ObjectiveId> asked = hint.objectives;
  if (asked.empty()) asked.push_back(objective_of(label.task).id);
  for (const ObjectiveId id : asked) {
    if (id != trained.id) refuse("objective", trained.facts.name, objective_name(label.task, id));
  }
  if (old.classes != label.classes) refuse("classes", some_names(old.classes), some_names(label.classes));
  if (old.task == Task::binary && old.positive_class != label.positive_class)
    refuse("positive label", in_quotes(old.classes[old.positive_class]),
           in_quotes(label.classes[label.positive_class]));
  if (old.quantiles != label.quantiles)
    refuse("quantiles", fmt::format("{}", old.quantiles), fmt::format("{}", label.quantiles));
  const auto offset_text = [](const Schema& schema) {
    return schema.offset ? (schema.offset->is_exposure ? "an exposure" : "an offset") : "no offset";
  };
  if (std::string_view(offset_text(old)) != offset_text(label))
    throw InputError("model.init_from was fitted with {}, but this job has {}; give it the same",
                     offset_text(old), offset_text(label));
}

std::vector<std::vector<float>> starting_margins(const Predictor& start, int outputs, const Table& table,
                                                 RowRange rows, ReadBuffers& buffers) {
  std::vector<std::vector<float>> by_output(outputs);
  table.stream_features(rows, buffers, [&](const Tile& tile) {
    const int64_t count = tile.rows.size();
    const std::vector<float> margins = start.margins({tile.values, count * table.feature_names().size()}, 1);
    for (int output = 0; output < outputs; ++output)
      std::copy_n(&margins[output * count], count, std::back_inserter(by_output[output]));
  });
  return by_output;
}

}  // namespace coppice
