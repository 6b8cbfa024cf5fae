// Adds finished trees' leaf values to the margins.
#pragma once

#include <span>

#include "kernels/api/backend.h"
#include "kernels/cpu/fit_rows.h"

namespace coppice {

// `fits` is indexed by FitSlot.
void add_trees(const Slab& slab, std::span<const TreeView> trees, std::span<FitRows> fits, int threads);

}  // namespace coppice
