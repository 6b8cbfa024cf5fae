// Tables that come through Arrow's C stream interface, which needs no library.
#pragma once

#include "io/memory/memory_column.h"

namespace coppice {

// Takes all batches from an ArrowArrayStream, without copying them; the columns keep them alive. A stream of
// anything but structs is one column. Throws InputError.
std::vector<MemoryColumn> arrow_columns(void* stream);

}  // namespace coppice
