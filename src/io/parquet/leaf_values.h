// What a leaf's stored values mean: numbers, days since 1970, or text.
#pragma once

#include <string>
#include <vector>

#include "io/parquet/stored_file.h"
#include "io/source/numbers.h"

namespace coppice {

CellKind kind_of_leaf(const ParquetLeaf& leaf);

// With its times as the integers that are stored. Those of INT96 stay days, as they may not fit.
ParquetLeaf as_ticks(ParquetLeaf leaf);

ParquetValues one_of(const ParquetLeaf& leaf, ParquetValues values, int64_t index);

// Not for text. The result points into `values` or into `memory`. Whole decimals come as int64, unless one
// of these values is too large for that.
StoredNumbers leaf_numbers(const ParquetLeaf& leaf, ParquetValues values, std::vector<std::byte>& memory);

// Bytes that are no text are spelt with escapes such as \x00, and UUIDs as usual. The result may point into
// `memory`.
std::string_view leaf_text(const ParquetLeaf& leaf, std::string_view stored, std::string& memory);

}  // namespace coppice
