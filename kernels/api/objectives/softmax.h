// The log loss of several classes, with an output for each. The label is a class's number.
#pragma once

#include "kernels/api/objectives/facts.h"

namespace coppice {

struct Softmax {
  static constexpr ObjectiveFacts facts{"multi:softprob", "multi:softmax", "multiclass",
                                        "mlogloss",       "margin",        0};

  // Of a margin less the row's highest. The row's predictions are then divided by their sum.
  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return portable_exp(margin);
  }

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int output) {
    const float is_output = label == static_cast<float>(output) ? 1.0F : 0.0F;
    return {prediction - is_output, larger(prediction * (1.0F - prediction) * 2.0F, 1e-16F)};
  }

  static double margin_of(double base_score) { return base_score; }
  static double intercept(LabelSummary labels) { return portable_log(labels.mean + smallest_share); }
};

}  // namespace coppice
