// What an exported model says of its columns: their names and types, their categories, and the attribute
// `coppice`.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "io/xgboost/xgboost_features.h"

namespace coppice {

// With floats as XGBoost has them, in the fewest digits that give them back.
using XgboostJson =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t, float>;

// Members of `learner`.
XgboostJson xgboost_description(const Model& model, std::span<const XgboostFeature> features);

// The object `cats`, by which XGBoost finds the code of a pandas category. The first value with each code has
// it there too, and the others that share the last code follow.
XgboostJson xgboost_categories(const Schema& schema);

}  // namespace coppice
