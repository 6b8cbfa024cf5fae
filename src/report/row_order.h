// Puts lines that the ranks hold into one stream on rank 0, in the order of their rows.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "comm/comm.h"

namespace coppice {

// Appends the line of the rank's row at this position. Several threads call it at once.
using LineMaker = std::function<void(int64_t position, std::string& text)>;

// Collective. `global_rows` ascend, and no two ranks share one. Each rank makes its own lines, `piece_rows`
// at a time, and rank 0, which alone calls `write`, never holds more than one such piece of each.
void write_in_row_order(Comm& comm, int threads, std::span<const int64_t> global_rows, int64_t piece_rows,
                        const LineMaker& make_line, const std::function<void(std::string_view)>& write);

}  // namespace coppice
