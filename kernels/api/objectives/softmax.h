// The log loss of several classes, with an output for each. The label is a class's number.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct Softmax : SoftmaxLink {
  static constexpr ObjectiveFacts facts{.name = "multi:softprob",
                                        .aliases = "multi:softmax",
                                        .task = "multiclass",
                                        .eval_metric = "mlogloss",
                                        .scorer = "accuracy",
                                        .exported_section = "softmax_multiclass_param"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int output, LossShape /*shape*/) {
    return scaled(prediction, label, output, 2.0F);
  }

  COPPICE_SHARED static Gradient scaled(float prediction, float label, int output, float hessian_factor) {
    const float is_output = label == static_cast<float>(output) ? 1.0F : 0.0F;
    return {prediction - is_output, larger(prediction * (1.0F - prediction) * hessian_factor, 1e-16F)};
  }
};

// LightGBM's hessian has the factor K / (K - 1) where XGBoost's has 2, so its steps are longer.
struct LightgbmSoftmax : SoftmaxLink {
  static constexpr ObjectiveFacts facts{.name = "multiclass",
                                        .aliases = "softmax",
                                        .task = "multiclass",
                                        .eval_metric = "mlogloss",
                                        .scorer = "accuracy",
                                        .shape = "num_class",
                                        .exported_name = Softmax::facts.name,
                                        .exported_section = Softmax::facts.exported_section};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int output, LossShape classes) {
    return Softmax::scaled(prediction, label, output, classes.value / (classes.value - 1.0F));
  }
};

}  // namespace coppice
