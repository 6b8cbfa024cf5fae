// Amounts that are often zero, such as a policy's claims.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct Tweedie : LogLink {
  static constexpr ObjectiveFacts facts{.name = "reg:tweedie",
                                        .aliases = "tweedie",
                                        .eval_metric = "tweedie-nloglik@",
                                        .scorer = "neg_mean_tweedie_deviance",
                                        .shape = "tweedie_variance_power",
                                        .labels = labels_from_zero,
                                        .exported_section = "tweedie_regression_param"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape power) {
    const float scale = portable_exp((1.0F - power.value) * portable_log(prediction));
    return {scale * (prediction - label),
            scale * ((power.value - 1.0F) * label + (2.0F - power.value) * prediction)};
  }
};

}  // namespace coppice
