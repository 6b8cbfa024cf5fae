// Least squares. The label is any number.
#pragma once

#include "kernels/api/objectives/facts.h"

namespace coppice {

struct SquaredError {
  static constexpr ObjectiveFacts facts{
      "reg:squarederror", "reg:linear", "regression", "rmse", "the target's unit", 0};

  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return margin;
  }

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/) {
    return {prediction - label, 1.0F};
  }

  static double margin_of(double base_score) { return base_score; }
  static double intercept(LabelSummary labels) { return labels.mean; }
};

}  // namespace coppice
