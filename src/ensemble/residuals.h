// What is fitted to the rows' residuals and not to sums of gradients: intercepts, and the leaves of
// quantiles.
#pragma once

#include "ensemble/training_rows.h"
#include "objective/objective.h"

namespace coppice {

// All are collective, and look at the rows of positive weight. The spans go by local row.
struct Residuals {
  Comm& comm;
  const TrainingRows& rows;
  std::span<const float> weights;
  std::span<const float> margins;  // of one output; empty: all zero

  // Of the label less the margin. Each leaf's is NaN if it has no row. Only rows that `sampled` takes count.
  std::vector<float> quantiles(double alpha, std::span<const float> leaf_of_row = {}, int32_t leaves = 1,
                               const GradientRule& sampled = {}) const;

  // What, added to all margins, makes the gradients sum to zero.
  double best_shift(ObjectiveId objective, LossShape shape, double first_guess) const;
};

}  // namespace coppice
