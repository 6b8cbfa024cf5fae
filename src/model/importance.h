// How much a model's trees use each feature.
#pragma once

#include <vector>

#include "model/model.h"

namespace coppice {

// Sums over the splits on one feature.
struct FeatureUse {
  double total_gain = 0;
  int64_t splits = 0;
  double total_cover = 0;
};

std::vector<FeatureUse> feature_use(const Model& model);  // in the order of the schema

// Each feature's share of a tree's gain, as a mean over the trees that have any: scikit-learn's importance.
std::vector<double> mean_gain_shares(const Model& model);

}  // namespace coppice
