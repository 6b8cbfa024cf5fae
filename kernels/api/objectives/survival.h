// Accelerated failure time: a time's logarithm is the margin plus noise. The label is the time, with a minus
// sign if it is only a lower bound.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

enum class AftNoise : uint8_t { normal, logistic, extreme };

// Of the noise at z: minus the logarithm of its density or, for a lower bound, of its upper tail.
struct NoiseLoss {
  float loss;
  float slope;
  float curvature;
};

// By the Chebyshev fit to erfc of Numerical Recipes, which is good to 1.2e-7.
COPPICE_SHARED NoiseLoss normal_tail(float z) {
  const float x = fabsf(z) * 0.70710678F;
  const float t = 1.0F / (1.0F + 0.5F * x);
  const float high =
      0.27886807F + t * (-1.13520398F + t * (1.48851587F + t * (-0.82215223F + t * 0.17087277F)));
  const float fit = -1.26551223F +
                    t * (1.00002368F + t * (0.37409196F + t * (0.09678418F + t * (-0.18628806F + t * high))));
  const float scaled_erfc = t * portable_exp(fit);
  const float bell = portable_exp(-x * x);
  const float twice_tail = z >= 0 ? scaled_erfc : 2.0F - scaled_erfc * bell;  // for z >= 0, over the bell
  const float hazard = 0.79788456F * (z >= 0 ? 1.0F : bell) / twice_tail;
  return {(z >= 0 ? x * x : 0.0F) - portable_log(0.5F * twice_tail), hazard,
          smaller(hazard * (hazard - z), 1.0F)};
}

COPPICE_SHARED NoiseLoss noise_loss(AftNoise noise, float z, bool is_bound) {
  if (noise == AftNoise::normal) {
    const NoiseLoss tail = normal_tail(z);
    return {is_bound ? tail.loss : 0.5F * z * z + 0.91893853F, is_bound ? tail.slope : z,
            is_bound ? tail.curvature : 1.0F};
  }
  const float observed = is_bound ? 0.0F : 1.0F;
  if (noise == AftNoise::extreme) {
    const float w = portable_exp(smaller(z, 30.0F));
    return {w - observed * z, w - observed, w};
  }
  const float s = sigmoid(z);
  const float soft_plus = larger(z, 0.0F) + portable_log(1.0F + portable_exp(-fabsf(z)));
  return {(1.0F + observed) * soft_plus - observed * z, (1.0F + observed) * s - observed,
          (1.0F + observed) * s * (1.0F - s)};
}

struct SurvivalTime : LogLink {
  static constexpr ObjectiveFacts facts{.name = "survival:aft",
                                        .task = "survival",
                                        .eval_metric = "aft-nloglik",
                                        .scorer = "concordance",
                                        .shape = "aft_loss_distribution_scale",
                                        .labels = labels_above_zero,
                                        .intercept = Intercept::by_search,
                                        .exported_section = "aft_loss_param"};

  COPPICE_SHARED static NoiseLoss noise_at(float prediction, float label, LossShape noise) {
    const float z = (portable_log(fabsf(label)) - portable_log(prediction)) / noise.value;
    return noise_loss(static_cast<AftNoise>(noise.kind), z, label < 0);
  }

  // Within XGBoost's limits.
  COPPICE_SHARED static Gradient gradient(float prediction, float label, int /*output*/, LossShape noise) {
    const NoiseLoss at = noise_at(prediction, label, noise);
    return {smaller(larger(-at.slope / noise.value, -15.0F), 15.0F),
            smaller(larger(at.curvature / (noise.value * noise.value), 1e-16F), 15.0F)};
  }
};

}  // namespace coppice
