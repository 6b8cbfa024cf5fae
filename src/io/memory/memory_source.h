// Reads chosen columns of a table in memory.
#pragma once

#include "io/memory/memory_table.h"

namespace coppice {

// The table outlives the source, and the catalog lists its columns.
std::unique_ptr<RowSource> open_memory_source(const MemoryTable& table, const Catalog& catalog,
                                              const ColumnRequest& request);

}  // namespace coppice
