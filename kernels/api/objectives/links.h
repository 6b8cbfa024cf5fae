// From a margin to a prediction, and back. An objective derives from one of these.
#pragma once

#include "kernels/api/objectives/facts.h"

namespace coppice {

enum class LinkKind : uint8_t { identity, log, logit, softmax };

inline constexpr double smallest_share = 1e-6;

struct IdentityLink {
  static constexpr LinkKind link = LinkKind::identity;

  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return margin;
  }

  static double margin_of(double base_score) { return base_score; }
  static double intercept(LabelSummary labels) { return labels.mean; }
};

struct LogLink {
  static constexpr LinkKind link = LinkKind::log;

  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return portable_exp(margin);
  }

  static double margin_of(double base_score) { return portable_log(larger(base_score, 1e-30)); }
  static double intercept(LabelSummary labels) { return margin_of(labels.mean); }
};

struct LogitLink {
  static constexpr LinkKind link = LinkKind::logit;

  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return sigmoid(margin);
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

struct SoftmaxLink {
  static constexpr LinkKind link = LinkKind::softmax;

  // Of a margin less the row's highest. The row's predictions are then divided by their sum.
  template <class Real>
  COPPICE_SHARED static Real predict(Real margin) {
    return portable_exp(margin);
  }

  static double margin_of(double base_score) { return base_score; }
  static double intercept(LabelSummary labels) { return portable_log(labels.mean + smallest_share); }
};

}  // namespace coppice
