// The second pass over a rank's rows: codes into a dense or sparse slab.
#pragma once

#include <span>

#include "data/bin_plan.h"
#include "data/dataset.h"
#include "data/share.h"

namespace coppice {

// A slab with its features and form but no rows. Its inputs are the same on all ranks, and so is it.
Slab lay_out_slab(const BinPlan& plan, std::span<const int64_t> has_missing, SlabForm form);

// Adds the shares' rows, one share after another. Throws InputError on this rank alone.
void fill_slab(Slab& slab, const BinPlan& plan, std::span<const Share> shares, int threads);

}  // namespace coppice
