// How far a fit's largest targets and weights lie from the typical ones. Typical values come from rows that
// are chosen by hash.
#pragma once

#include "ensemble/training_rows.h"

namespace coppice {

// Collective. About how many times the largest gradient is the typical one: max / median of the weights,
// times the same of the targets' distances from their median.
double gradient_spread(Comm& comm, const TrainingRows& rows, std::span<const float> weights);

struct Outliers {
  bool rescales = false;    // on one scale for a whole tree, the other rows would round to almost nothing
  bool take_draws = false;  // a bootstrap that followed the weights would draw hardly any other row
  float median_target = 0;
};

// Collective. Class weights and scale_pos_weight play no part.
Outliers find_outliers(Comm& comm, const TrainingRows& rows, std::span<const uint8_t> trained, ModelType type,
                       bool bootstrap);

// The bits of a forest's weights where they are not draws. A regression's share 62 with the targets.
int forest_weight_bits(const TrainingRows& rows, int64_t count);

}  // namespace coppice
