#include "io/memory/sparse_matrix.h"

#include <algorithm>

#include "base/error.h"

namespace coppice {

SparseMatrix::Block SparseMatrix::block(RowRange range) const {
  const auto require = [](bool holds) {
    if (!holds) throw InputError("the sparse matrix has indices that are out of order or out of range");
  };
  Block block{to_cells(slice_of(row_starts, {range.begin, range.end + 1})).integers};
  const RowRange entries{block.starts.front(), block.starts.back()};
  require(entries.begin >= 0 && std::ranges::is_sorted(block.starts) &&
          std::cmp_less_equal(entries.end, std::min(columns.count, values.count)));
  for (int64_t& start : block.starts) start -= entries.begin;
  block.columns = to_cells(slice_of(columns, entries)).integers;
  block.values = slice_of(values, entries);
  for (int64_t row = 0; row < range.size(); ++row) {
    int64_t last = -1;
    for (int64_t entry = block.starts[row]; entry < block.starts[row + 1]; ++entry) {
      require(block.columns[entry] > last);
      last = block.columns[entry];
    }
    require(last < width);
  }
  return block;
}

MemoryColumn SparseMatrix::column(std::string name, int64_t index) const {
  const auto read = [this, index](RowRange range) {
    const Block own = block(range);
    const Cells stored = to_cells(own.values);
    Cells cells{.kind = stored.kind};
    for (int64_t row = 0; row < range.size(); ++row) {
      const auto end = own.columns.begin() + own.starts[row + 1];
      const auto found = std::lower_bound(own.columns.begin() + own.starts[row], end, index);
      const bool is_there = found != end && *found == index;
      if (cells.holds_reals()) {
        cells.reals.push_back(is_there ? stored.reals[found - own.columns.begin()] : 0);
      } else {
        cells.integers.push_back(is_there ? stored.integers[found - own.columns.begin()] : 0);
      }
    }
    return cells;
  };
  return {std::move(name), rows(), cell_kind_of(values.type), read};
}

}  // namespace coppice
