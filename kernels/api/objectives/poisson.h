// Counts. As in XGBoost, the hessian is raised by exp(max_delta_step), which keeps the steps short.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct Poisson : LogLink {
  static constexpr ObjectiveFacts facts{.name = "count:poisson",
                                        .aliases = "poisson",
                                        .eval_metric = "poisson-nloglik",
                                        .scorer = "neg_mean_poisson_deviance",
                                        .shape = "max_delta_step",
                                        .labels = labels_from_zero,
                                        .exported_section = "poisson_regression_param"};

  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape step) {
    return {prediction - label, prediction * step.exp_of_value};
  }
};

}  // namespace coppice
