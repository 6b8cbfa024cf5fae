// Squared error for small residuals, and absolute error for large ones.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct PseudoHuber : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "reg:pseudohubererror",
                                        .eval_metric = "mphe",
                                        .scorer = "neg_mean_absolute_error",
                                        .shape = "huber_slope",
                                        .intercept = Intercept::by_search,
                                        .exported_section = "pseudo_huber_param"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape slope) {
    const float residual = prediction - label;
    const float ratio = smaller(larger(residual / slope.value, -1e12F), 1e12F);
    const float scale = 1.0F + ratio * ratio;
    const float root = sqrtf(scale);
    return {slope.value * ratio / root, 1.0F / (scale * root)};
  }
};

// LightGBM's: the gradient is clipped, and the hessian is one.
struct Huber : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "huber",
                                        .eval_metric = "mphe",
                                        .scorer = "neg_mean_absolute_error",
                                        .shape = "huber_slope",
                                        .exported_name = PseudoHuber::facts.name,
                                        .exported_section = PseudoHuber::facts.exported_section};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape slope) {
    return {smaller(larger(prediction - label, -slope.value), slope.value), 1.0F};
  }
};

}  // namespace coppice
