// What a model goes by: its use of each feature, and SHAP values of a sample of its training rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ensemble/training_rows.h"
#include "model/importance.h"

namespace coppice {

inline constexpr int top_feature_level = 8;

struct TopFeature {
  std::string name;
  FeatureUse use;
  double mean_abs_shap = 0;
  // By sampled row. With many classes, a row's value is that for its own.
  std::vector<float> shap;
  std::vector<int> levels;  // of the feature's value, up to top_feature_level; -1 for missing and categories
};

struct Explanation {
  std::vector<FeatureUse> uses;       // by feature
  std::vector<double> mean_abs_shap;  // by feature, summed over the classes of a multiclass model
  std::vector<TopFeature> top;        // the most important first
};

// Collective; only rank 0 gets the result. The sample is chosen by hash among the rows of `trained`, and is
// smaller for a large model, so that explaining it costs little beside training it. With little room it
// takes fewer threads, and fewer rows at once.
Explanation explain(Comm& comm, int threads, const TrainingRows& rows, std::span<const uint8_t> trained,
                    const Model& model, int64_t room_bytes);

}  // namespace coppice
