// Several models of one table, as one whose margin is their weighted mean.
#pragma once

#include "ensemble/training_rows.h"
#include "model/model.h"
#include "tree/workspace.h"

namespace coppice {

struct WeightedModel {
  Model model;
  double weight = 0;  // they sum to one
};

// The result has the schema and the thresholds of `rows`, which has every feature that the models have.
Model merge_models(std::vector<WeightedModel> parts, const TrainingRows& rows);

// [output][local row], until the workspace is used again. The model has none of the trees of `rows.start`.
std::span<const float> margins_of_model(Workspace& workspace, const TrainingRows& rows, const Model& model);

}  // namespace coppice
