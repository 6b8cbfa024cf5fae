// A model's features as its export takes them. `coppice encode` writes the same.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace coppice {

struct XgboostFeature {
  // The column's own name, unless its values must be changed first. Then the raw column is an error.
  std::string column;
  std::string name;  // the same, without the characters that XGBoost forbids
  // To XGBoost an absent sparse entry is missing, so in a model of sparse rows missing goes where zero
  // does...
  bool missing_is_zero = false;
  // ...and a value that goes the way of a truly missing one stands for that, if there is such a value.
  std::optional<float> missing = std::numeric_limits<float>::quiet_NaN();

  float encode(float value) const;  // from the model's own number. Throws InputError
};

std::vector<XgboostFeature> xgboost_features(const Model& model);

}  // namespace coppice
