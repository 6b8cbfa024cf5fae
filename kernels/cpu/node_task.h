// One node as the histogram and scan kernels see it.
#pragma once

#include <span>

#include "kernels/api/backend.h"
#include "kernels/cpu/row_lists.h"

namespace coppice {

struct NodeTask {
  const SlabView& slab;
  const SplitRule& rule;
  const Node& node;
  std::span<const ListedFeature> features;  // those to sum, or to scan
  std::span<const Segment> rows;
  int64_t* histogram;

  int64_t histogram_size() const { return (int64_t{node.slots} + 1) * rule.lanes; }
  int64_t* total() const { return histogram + int64_t{node.slots} * rule.lanes; }
};

}  // namespace coppice
