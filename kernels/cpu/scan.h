// Finds a node's best split, from its histogram or straight from its rows.
#pragma once

#include <vector>

#include "kernels/cpu/candidates.h"
#include "kernels/cpu/node_task.h"
#include "kernels/cpu/shortlist.h"

namespace coppice {

// One thread's.
struct ScanScratch {
  SplitCandidates candidates;
  Shortlist shortlist;
  std::vector<int64_t> bins;  // [feature of a group][code][lane]; zeros between calls
};

// Also writes `sums` as [total, left child][lane]. `one_slot_each` says that the slab is sparse and that no
// feature is categorical or has more than one slot.
Split best_split(const NodeTask& task, bool one_slot_each, ScanScratch& scratch, std::span<int64_t> sums);

}  // namespace coppice
