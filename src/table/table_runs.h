// Who reads which rows.
#pragma once

#include "table/table.h"

namespace coppice {

// As Table::read_runs. `first_rows` has each file's first row, and then the total.
std::vector<ReadRun> plan_read_runs(std::span<const TableFile> files, std::span<const int64_t> first_rows,
                                    int ranks);

std::vector<RowRange> rows_read_by(std::span<const ReadRun> runs, int rank);

}  // namespace coppice
