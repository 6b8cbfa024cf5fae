// A rising map from a binary model's own score to a probability. The score is a boosted model's margin, or
// a forest's probability.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/api/arithmetic.h"

namespace coppice {

struct Calibration {
  // Sigmoid, if there are no knots.
  double slope = 1;
  double shift = 0;
  // Isotonic: straight between the knots, and level beyond them.
  std::vector<double> scores;  // ascending
  std::vector<double> probabilities;

  double operator()(double score) const {
    if (scores.empty() || score != score) return sigmoid(slope * score + shift);
    const size_t next = std::ranges::upper_bound(scores, score) - scores.begin();
    if (next == 0 || next == scores.size()) return probabilities[next == 0 ? 0 : next - 1];
    const double share = (score - scores[next - 1]) / (scores[next] - scores[next - 1]);
    return probabilities[next - 1] + share * (probabilities[next] - probabilities[next - 1]);
  }
};

}  // namespace coppice
