// Positive amounts, whose spread grows with their mean.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct Gamma : LogLink {
  static constexpr ObjectiveFacts facts{.name = "reg:gamma",
                                        .aliases = "gamma",
                                        .eval_metric = "gamma-deviance",
                                        .scorer = "neg_mean_gamma_deviance",
                                        .labels = labels_above_zero};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/,
                                          LossShape /*shape*/) {
    const float ratio = label / prediction;
    return {1.0F - ratio, ratio};
  }
};

}  // namespace coppice
