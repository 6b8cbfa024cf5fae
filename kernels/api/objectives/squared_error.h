// Least squares.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct SquaredError : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "reg:squarederror",
                                        .aliases = "reg:linear regression regression_l2 l2 mse"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/,
                                          LossShape /*shape*/) {
    return {prediction - label, 1.0F};
  }
};

}  // namespace coppice
