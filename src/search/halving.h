// Successive halving: more and more trees for fewer and fewer candidates.
#pragma once

#include <vector>

#include "search/strategy.h"

namespace coppice {

// The first has every candidate, and the last has `trees`.
std::vector<Rung> halving_rungs(int64_t candidates, int trees, double factor);

}  // namespace coppice
