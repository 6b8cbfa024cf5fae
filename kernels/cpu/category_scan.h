// Finds the best split of one categorical feature.
#pragma once

#include "kernels/cpu/candidates.h"

namespace coppice {

struct CategorySums {
  int32_t feature = 0;
  FeatureBins bins;
  const int64_t* sums = nullptr;      // [code][lane]
  std::span<const uint8_t> occupied;  // the node's categories, ascending
  bool missing = false;               // whether that code is occupied too
};

// If the feature beats `best`, replaces that and the second half of `sums`, which is [total, left
// child][lane]. `candidates` holds the node's lanes and totals, and is empty before and after.
void scan_categories(const SplitRule& rule, const CategorySums& categories, SplitCandidates& candidates,
                     Split& best, std::span<int64_t> sums);

}  // namespace coppice
