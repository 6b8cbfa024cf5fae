// The candidates that are about as good as the winner, for less work.
#pragma once

#include "search/fit_plan.h"
#include "search/outcome.h"

namespace coppice {

// At most ten, the cheapest first. Work is reckoned from trees and depths, so that it is the same on any
// machine.
std::vector<Bargain> find_bargains(const Job& job, const SearchResults& results, int64_t winner);

}  // namespace coppice
