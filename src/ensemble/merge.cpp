#include "ensemble/merge.h"

#include <algorithm>
#include <cmath>

#include "ensemble/boosting_setup.h"
#include "ensemble/finish_tree.h"

namespace coppice {

Model merge_models(std::vector<WeightedModel> parts, const TrainingRows& rows) {
  const Model& first = parts.at(0).model;
  Model merged{.type = first.type,
               .schema = rows.schema,
               .objective = first.objective,
               .objective_params = first.objective_params};
  const bool is_forest = merged.type == ModelType::forest;
  for (size_t output = 0; output < first.intercept.size(); ++output) {
    double sum = 0;
    for (const WeightedModel& part : parts) sum += part.weight * part.model.intercept[output];
    merged.intercept.push_back(rows.start != nullptr ? first.intercept[output] : static_cast<float>(sum));
  }

  // A forest is a plain mean, so there a model's weight is its share of the trees.
  double all_trees = std::numeric_limits<double>::infinity();
  for (const WeightedModel& part : parts)
    all_trees = std::min(all_trees, static_cast<double>(part.model.trees.size()) / part.weight);
  for (auto& [model, weight] : parts) {
    if (is_forest)
      model.trees.resize(std::clamp<size_t>(std::llround(weight * all_trees), 1, model.trees.size()));
    for (Tree& tree : model.trees) {
      for (float& value : tree.values)
        value = is_forest ? value + (model.intercept[0] - merged.intercept[0])
                          : static_cast<float>(weight * value);
      for (TreeNode& node : tree.nodes) {
        if (!node.is_leaf() && !node.categorical) node.threshold = rows.upper_edges[node.feature][node.bin];
      }
      merged.trees.push_back(std::move(tree));
    }
  }
  return merged;
}

std::span<const float> margins_of_model(Workspace& workspace, const TrainingRows& rows, const Model& model) {
  constexpr size_t together = 64;
  Backend& backend = workspace.backend();
  const bool is_forest = model.type == ModelType::forest;
  const std::vector<float> margins = first_margins(rows, model.intercept);
  backend.open_fit(0, {.initial_margins = is_forest ? std::vector<float>(rows.outputs()) : model.intercept,
                       .margins = margins});
  for (size_t first = 0; first < model.trees.size(); first += together) {
    std::vector<TreeView> views;
    for (size_t tree = first; tree < std::min(first + together, model.trees.size()); ++tree)
      views.push_back(view_of(model.trees[tree], 0));
    backend.add_trees(views);
  }
  return backend.margins(0);
}

}  // namespace coppice
