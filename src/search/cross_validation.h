// Runs the fits of a search, and scores each candidate as its fit passes it.
#pragma once

#include "search/resources.h"
#include "search/scoreboard.h"

namespace coppice {

// Collective. The groups are those of the table's max_bin. Returns the bytes of its histogram pools.
int64_t cross_validate(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups,
                       Scoreboard& board);

}  // namespace coppice
