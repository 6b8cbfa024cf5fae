// One pass of all ranks and their threads over rows of a table, in steps of bounded size.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "table/table.h"

namespace coppice {

struct TablePass {
  static constexpr int64_t max_step_rows = 1 << 16;

  std::vector<RowRange> rows;  // that this rank reads
  std::string stage;           // for Reading::progress; empty: it is not shown
  // Any thread calls it. A lane is below Reading::threads, and takes one step at a time.
  std::function<void(RowRange step, ReadBuffers& buffers, int lane)> take_step;
  int64_t step_rows = max_step_rows;                         // a block that is stored as one may have more
  int64_t round_rows = std::numeric_limits<int64_t>::max();  // a lane ends its round once it has read so many
  std::function<void()> end_round = [] {};                   // all ranks call it, so it may be collective
  std::string_view remedy = "use more ranks or fewer threads";  // if it outgrows the memory
};

// Collective. Ranks meet between rounds, which last a few seconds at most. So an error on one soon stops all,
// and none waits long for a rank that has more to read. Throws InputError on all ranks, as it does as soon
// as one has outgrown its memory.
void run_pass(const Reading& reading, const Table& table, const TablePass& pass);

// Collective. Like Comm::agree, but it also turns a failed allocation into an InputError.
void agree_on_memory_too(Comm& comm, const std::function<void()>& work);

}  // namespace coppice
