// One node as the histogram and scan kernels see it.
#pragma once

#include <algorithm>
#include <mutex>
#include <span>

#include "kernels/api/backend.h"
#include "kernels/cpu/segment.h"

namespace coppice {

struct NodeTask {
  const SlabView& slab;
  const SplitRule& rule;
  const Node& node;
  std::span<const ListedFeature> features;  // those to sum, or to scan
  std::span<const Segment> rows;
  int64_t* histogram;
  bool sums_total = true;  // a dense slab's features may be divided among tasks, of which one sums the total
  const int8_t* directions = nullptr;  // beside `features`, if the rule is bounded

  int64_t histogram_size() const { return (int64_t{node.slots} + 1) * rule.lanes; }
  int64_t* total() const { return histogram + int64_t{node.slots} * rule.lanes; }

  void clear() const {
    if (sums_total) std::fill_n(total(), rule.lanes, 0);
    if (features.empty()) return;
    const int64_t end = features.back().offset + slab.features[features.back().feature].slots();
    std::fill(histogram + int64_t{features.front().offset} * rule.lanes, histogram + end * rule.lanes, 0);
  }
};

// For a histogram whose rows are summed in parts. The first to finish overwrites it, and the others add.
struct SharedHistogram {
  std::mutex mutex;
  bool begun = false;
};

}  // namespace coppice
