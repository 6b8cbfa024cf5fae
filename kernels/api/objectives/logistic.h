// The log loss of two classes, whose label is 1 for the positive one, or of a share.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct Logistic : LogitLink {
  static constexpr ObjectiveFacts facts{.name = "binary:logistic",
                                        .aliases = "binary",
                                        .task = "binary",
                                        .eval_metric = "logloss",
                                        .scorer = "accuracy"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/,
                                          LossShape /*shape*/) {
    return {prediction - label, larger(prediction * (1.0F - prediction), 1e-16F)};
  }
};

struct LogisticOfShare : Logistic {
  static constexpr ObjectiveFacts facts{.name = "reg:logistic",
                                        .aliases = "cross_entropy xentropy",
                                        .scorer = "neg_mean_squared_error",
                                        .labels = {"shares in [0, 1]", 0, 1}};
};

}  // namespace coppice
