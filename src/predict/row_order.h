// Puts rows that the ranks hold into one stream on rank 0, in the order of the input.
#pragma once

#include <functional>
#include <span>

#include "comm/comm.h"
#include "io/write/row_batch.h"

namespace coppice {

// Makes the rank's rows at these positions. Several threads call it at once.
using BatchMaker = std::function<RowBatch(int64_t begin, int64_t end)>;
using BatchSink = std::function<void(const RowBatch&)>;

// Collective. `global_rows` never descend, and no two ranks share one. Each rank makes its own rows,
// `piece_rows` at a time, and rank 0, which alone calls `write`, never holds more than one such piece of
// each.
void write_in_row_order(Comm& comm, int threads, std::span<const int64_t> global_rows, int64_t piece_rows,
                        const BatchMaker& make, const BatchSink& write);

}  // namespace coppice
