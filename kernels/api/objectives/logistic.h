// The log loss of two classes. The label is 1 for the positive class.
#pragma once

#include "kernels/api/objectives/facts.h"

namespace coppice {

struct Logistic {
  static constexpr ObjectiveFacts facts{"binary:logistic", "", "binary", "logloss", "log odds", 0.5F};

  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return sigmoid(margin);
  }

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/) {
    return {prediction - label, larger(prediction * (1.0F - prediction), 1e-16F)};
  }

  static double margin_of(double base_score) {
    const double share = smaller(larger(base_score, smallest_share), 1 - smallest_share);
    return portable_log(share / (1 - share));
  }

  // With scale_pos_weight, XGBoost takes one Newton step from zero.
  static double intercept(LabelSummary labels) {
    return labels.is_reweighted ? 4 * labels.mean - 2 : margin_of(labels.mean);
  }
};

}  // namespace coppice
