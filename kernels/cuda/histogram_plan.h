// Cuts a step's histograms into groups of features that fit in a block's shared memory.
#pragma once

#include "kernels/cuda/resident_slab.h"
#include "kernels/cuda/views.h"

namespace coppice::cuda {

struct FeatureGroup {
  HistOffset hist;  // of the node
  TreeSlot tree;
  RowsHandle rows;
  SplitCandidates features;  // all that the histogram holds; the group has the positions [begin, end)...
  int32_t begin;
  int32_t end;
  int32_t first_slot;  // ...and these slots
  int32_t slots;
  int32_t total_slot;  // -1 but in one group of each node
  bool narrow;         // sums in shared memory have 32 bits
  bool in_shared;
};

struct HistogramPlan {
  std::vector<FeatureGroup> groups;
  int total_copies = 0;  // of a node's total in shared memory, so that a warp's threads do not all hit one
  size_t shared_bytes = 0;
};

HistogramPlan plan_histograms(const ResidentSlab& slab, std::span<const SplitRule> rules, Step step,
                              int most_shared_bytes);

}  // namespace coppice::cuda
