// What an exported model says of its columns: their names and types, their categories, and the attribute
// `coppice`.
#pragma once

#include <span>
#include <string>

#include "model/xgboost_features.h"

namespace coppice {

// Members of `learner`, as JSON.
std::string xgboost_description(const Model& model, std::span<const XgboostFeature> features);

// The object `cats`, by which XGBoost finds the code of a pandas category. The first value with each code has
// it there too, and the others that share the last code follow.
std::string xgboost_categories(const Schema& schema);

}  // namespace coppice
