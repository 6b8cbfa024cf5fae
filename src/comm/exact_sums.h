// Exact sums over all ranks.
#pragma once

#include <span>
#include <vector>

#include "base/exact_sum.h"
#include "comm/comm.h"

namespace coppice {

// Collective. The value of each sum, merged with its twins on the other ranks. The sums stay local.
std::vector<double> sum_over_ranks(Comm& comm, std::span<ExactSum> sums);

}  // namespace coppice
