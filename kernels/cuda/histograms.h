// The kernels that fill and combine histograms. `pool` is in device memory.
#pragma once

#include "kernels/cuda/resident_slab.h"
#include "kernels/cuda/views.h"

namespace coppice::cuda {

// Adds the nodes' rows to their histograms. `rules` is the host's copy of `trees.rules`.
void build(Stream& stream, const ResidentSlab& slab, const TreesView& trees, std::span<const SplitRule> rules,
           int64_t* pool, Step step);

void subtract(Stream& stream, int64_t* pool, std::span<const HistPair> pairs);
void copy(Stream& stream, int64_t* pool, std::span<const HistPair> pairs);

}  // namespace coppice::cuda
