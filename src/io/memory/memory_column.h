// A column in the caller's memory, which stays where it is while it is read.
#pragma once

#include <functional>
#include <string>

#include "base/measure.h"
#include "io/source/numbers.h"
#include "io/source/row_source.h"

namespace coppice {

struct MemoryColumn {
  std::string name;
  int64_t rows = 0;
  CellKind kind = CellKind::float64;
  std::function<Cells(RowRange)> read;  // any thread may call it
  std::optional<StoredNumbers> plain;   // the same values, if they can be taken as they lie, which is faster
  Measure measure;
  bool is_category = false;  // though it holds numbers
  bool is_numbered = false;  // its name stands for its position in a matrix
  std::string problem;       // as in CatalogColumn, if it cannot be read
};

StoredNumbers slice_of(const StoredNumbers& values, RowRange rows);

// NaN is missing.
MemoryColumn number_column(std::string name, StoredNumbers values);

// The codes are positions in `words`. Any other code is missing.
MemoryColumn text_column(std::string name, StoredNumbers codes, std::vector<std::string> words);

MemoryColumn with_nulls(MemoryColumn column, std::function<bool(int64_t row)> is_null);
MemoryColumn as_booleans(MemoryColumn zeros_and_ones);
MemoryColumn as_times(MemoryColumn ticks, Measure measure);

// Each row has the value at its code's position. Any other code is missing.
MemoryColumn looked_up(MemoryColumn codes, Cells values);

}  // namespace coppice
