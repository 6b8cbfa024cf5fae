// From labels, weights and margins to the rows that a tree starts with.
#pragma once

#include "kernels/api/backend.h"
#include "kernels/cpu/fit_rows.h"

namespace coppice {

// Fixes the predictions of rows [begin, end), and raises `largest` ([output][g, h]) to their magnitude bits.
void gradient_max(FitRows& fit, Objective objective, int64_t begin, int64_t end, int32_t* largest);

// Writes an entry for each row of `run` that the tree uses, and returns their number. `entries` has room
// for the whole run.
int32_t root_entries(const FitRows& fit, const TreeSpec& tree, RowRun run, Entry* entries);

}  // namespace coppice
