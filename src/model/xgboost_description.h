// What an exported model says of its columns and classes, in the JSON that XGBoost reads.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace coppice {

// With an underscore for each of [ ] <, control characters and invalid bytes, and more until all differ.
std::vector<std::string> xgboost_feature_names(std::span<const std::string> names);

// The learner's members "attributes", "feature_names" and "feature_types". docs/export.md describes the
// attribute.
std::string xgboost_description(const Model& model);

}  // namespace coppice
