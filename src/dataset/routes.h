// Which rank holds the rows that each rank reads.
#pragma once

#include <span>
#include <vector>

#include "dataset/job_tables.h"
#include "table/table_runs.h"

namespace coppice {

// A seat is a rank's place in its team. The ranks in one seat of all teams hold the same rows.
struct RowRoute {
  RowRange rows;
  int reader = 0;
  int seat = 0;
};

// Ascending routes that give the seats even shares. Rows stay in their reader's seat while it has room, and
// all do if the shares are nearly even as they are.
std::vector<RowRoute> route_rows(std::span<const ReadRun> runs, int seats);

struct Routing {
  int seats = 1;
  std::vector<std::vector<RowRoute>> by_table;
};

// `team_ranks` is as in BinOptions. Throws InputError, on all ranks alike, if one would hold too many rows.
Routing route_tables(const JobTables& tables, int ranks, int team_ranks);

}  // namespace coppice
