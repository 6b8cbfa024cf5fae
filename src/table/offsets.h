// What data.offset or data.exposure adds to the rows' margins.
#pragma once

#include "table/table.h"

namespace coppice {

// `cells` are those of `rows`. Throws InputError for a row that has no finite offset, or no positive
// exposure, unless `used` is given and leaves it out.
std::vector<float> offsets_in(const Table& table, RowRange rows, const Cells& cells,
                              const OffsetColumn& column, std::span<const double> missing,
                              std::span<const uint8_t> used = {});

}  // namespace coppice
