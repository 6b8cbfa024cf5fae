// The second pass: each rank bins the rows that it reads, and passes them to the ranks that hold them.
#pragma once

#include <vector>

#include "bins/bin_plan.h"
#include "dataset/role_reader.h"
#include "dataset/routes.h"

namespace coppice {

inline constexpr int64_t max_step_bytes = 4 << 20;    // of binned rows, for one thread
inline constexpr int64_t max_round_bytes = 16 << 20;  // that a rank sends, or receives, at once

struct HeldColumns {
  RowColumns columns;              // by slab row
  std::vector<RoleTotals> totals;  // by table, over all ranks
};

// Collective. Sets the dataset's parts, and fills its slab, which has only its layout so far. Throws
// InputError on all ranks.
HeldColumns bin_and_deal_rows(const Reading& reading, const JobTables& tables, const BinPlan& plan,
                              const RoleCoding& coding, const Routing& routing, Dataset& dataset);

// What a rank keeps for each row besides its features.
double role_bytes_per_row(const JobTable& train);

}  // namespace coppice
