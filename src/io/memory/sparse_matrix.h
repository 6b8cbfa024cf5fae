// Compressed sparse rows in the caller's memory. An entry that is absent is zero.
#pragma once

#include "io/memory/memory_column.h"

namespace coppice {

struct SparseMatrix {
  StoredNumbers row_starts;  // one more than there are rows
  StoredNumbers columns;     // ascending within a row
  StoredNumbers values;
  int64_t width = 0;

  int64_t rows() const { return static_cast<int64_t>(row_starts.count) - 1; }

  // Throws InputError if these rows break the rules above. `starts` then count from the first's.
  struct Block {
    std::vector<int64_t> starts;
    std::vector<int64_t> columns;
    StoredNumbers values;
  };
  Block block(RowRange range) const;

  MemoryColumn column(std::string name, int64_t index) const;  // the matrix outlives it
};

}  // namespace coppice
