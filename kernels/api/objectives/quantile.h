// The median, or any quantiles, with an output for each.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct AbsoluteError : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "reg:absoluteerror",
                                        .aliases = "regression_l1 l1 mae",
                                        .eval_metric = "mae",
                                        .scorer = "neg_mean_absolute_error",
                                        .fitted = Fitted::by_quantiles};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/,
                                          LossShape /*shape*/) {
    return {(prediction > label ? 1.0F : 0.0F) - (prediction < label ? 1.0F : 0.0F), 1.0F};
  }
};

struct QuantileError : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "reg:quantileerror",
                                        .aliases = "quantile",
                                        .eval_metric = "quantile",
                                        .scorer = "neg_mean_pinball_loss",
                                        .shape = "quantile_alpha",
                                        .fitted = Fitted::by_quantiles,
                                        .exported_section = "quantile_loss_param"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape alpha) {
    return {prediction >= label ? 1.0F - alpha.value : -alpha.value, 1.0F};
  }
};

}  // namespace coppice
