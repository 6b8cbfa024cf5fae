// Exact weighted quantiles of values that lie on many ranks.
#pragma once

#include <functional>

#include "comm/comm.h"

namespace coppice {

struct WeightedValue {
  int32_t group = 0;
  float value = 0;
  int64_t weight = 1;  // positive, and all of a group's sum to less than 2^63
};

// Collective. For each group, the least value up to which the weights sum to at least `wanted(total)`, which
// is between 1 and the group's total; NaN for an empty group. It goes by the floats' bits and by sums of
// integers, so it does not matter which rank has which values.
std::vector<float> select_values(Comm& comm, std::vector<WeightedValue> values, int32_t groups,
                                 const std::function<int64_t(int64_t total)>& wanted);

// The same for a share of the total.
std::vector<float> quantiles_of(Comm& comm, std::vector<WeightedValue> values, int32_t groups, double share);

}  // namespace coppice
