// A model in XGBoost's JSON format, which Treelite and SHAP read too.
#pragma once

#include <functional>
#include <string_view>

#include "model/model.h"

namespace coppice {

// Calls `write` with one piece of the text after another. Throws InputError if the trees are not in the
// rounds that training gives.
// XGBoost needs the categories' values to read pandas' own, and Treelite refuses them.
void write_xgboost_json(const Model& model, bool with_category_values,
                        const std::function<void(std::string_view)>& write);

}  // namespace coppice
