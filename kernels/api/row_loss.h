// One row's loss under XGBoost's metrics, and back ends that sum it where their margins are.
#pragma once

#include "kernels/api/backend.h"

namespace coppice {

enum class Loss : uint8_t {
  one,
  logistic,
  softmax,
  binary_error,
  multiclass_error,
  absolute,
  squared,
  relative
};

inline constexpr float highest_log_loss = 36.841362F;  // XGBoost raises a probability to 1e-16

// For x in [0, 1], as 2 atanh(x / (2 + x)). It needs none of a general log's work, and stays accurate near 0.
COPPICE_SHARED float log_of_one_plus(float x) {
  const float s = x / (2.0F + x);
  const float z = s * s;
  const float z2 = z * z;
  return s *
         ((2.0F + z * (2.0F / 3)) + z2 * ((2.0F / 5 + z * (2.0F / 7)) + z2 * (2.0F / 9 + z * (2.0F / 11))));
}

// log(1 + exp(z)) = max(z, 0) + log(1 + exp(-|z|)), where z is the margin against the label.
COPPICE_SHARED float logistic_loss(float margin, bool is_positive, float exp_of_minus_size) {
  const float against = is_positive ? -margin : margin;
  return smaller(larger(against, 0.0F) + log_of_one_plus(exp_of_minus_size), highest_log_loss);
}

// `gap` is the highest margin less the label's, and `total` sums exp(margin - highest).
COPPICE_SHARED float softmax_loss(float gap, float total) {
  return smaller(gap + portable_log(total), highest_log_loss);
}

COPPICE_SHARED float binary_error(float margin, bool is_positive) {
  const float if_negative = is_positive ? 1.0F : 0.0F;
  const float wrong = margin > 0 ? 1.0F - if_negative : if_negative;
  return std::isnan(margin) ? margin : wrong;
}

template <class Real>
COPPICE_SHARED Real pinball_loss(Real label, Real prediction, Real alpha) {
  return (label - prediction) * (label > prediction ? alpha : alpha - 1);
}

// log(x!) for x >= 0: Stirling's series at x + 4, less the four factors between.
COPPICE_SHARED float log_factorial(float x) {
  const float y = x + 4.0F;
  const float series = (1.0F / 12 - 1.0F / (360 * y * y)) / y;
  const float factors = (x + 1.0F) / y * ((x + 2.0F) / y) * ((x + 3.0F) / y);
  return (x + 0.5F) * portable_log(y) - y + 0.91893853F + series - portable_log(factors);
}

// A classifier's unweighted losses are rounded to multiples of 2^-37, so that a block of them adds up in a
// double without error, in any order.
COPPICE_SHARED float coarse_loss(float loss) {
  constexpr float shifter = 0x1p-14F;
  return (loss + shifter) - shifter;
}

// The spans hold one element per local row, and stay as they are while the slot is in use.
struct LossRows {
  std::span<const float> weights;  // empty: all one
  std::span<const uint8_t> selected;
};

// A back end whose margins are costly to fetch offers one.
class LossSummer {
 public:
  LossSummer() = default;
  LossSummer(const LossSummer&) = delete;
  LossSummer& operator=(const LossSummer&) = delete;
  virtual ~LossSummer() = default;

  // For each loss, a few numbers whose exact sum is that of the rows' weighted losses, by the slot's labels.
  // Waits for the device.
  virtual std::vector<std::vector<double>> sum_losses(FitSlot slot, LossRows rows,
                                                      std::span<const Loss> losses) = 0;

  // Copies the slot's margins where they are. The second call gives that copy, as Backend::margins would.
  virtual void remember_margins(FitSlot slot) = 0;
  virtual std::span<const float> remembered_margins(FitSlot slot) = 0;
};

}  // namespace coppice
