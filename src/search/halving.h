// Successive halving: more and more trees for fewer and fewer candidates.
#pragma once

#include <vector>

#include "config/job.h"

namespace coppice {

struct Rung {
  int trees = 0;  // boosting rounds, or trees of a forest
  int64_t candidates = 0;

  bool operator==(const Rung&) const = default;
};

// The first has every candidate, and the last has `trees`.
std::vector<Rung> halving_rungs(int64_t candidates, int trees, double factor);

// Empty for the other strategies.
std::vector<Rung> halving_rungs(const Job& job);

}  // namespace coppice
