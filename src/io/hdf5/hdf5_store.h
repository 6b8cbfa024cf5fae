// A dataset or sparse matrix that is in use, and blocks of its rows.
#pragma once

#include "io/hdf5/hdf5_layout.h"
#include "io/hdf5/hdf5_sparse.h"

namespace coppice {

struct StoredBlock {
  std::int64_t rows = 0;
  std::int64_t first_index = 0;  // along the stored axis that does not count rows
  std::int64_t width = 0;
  std::vector<std::byte> bytes;
  CsrRows sparse;
};

// Its functions throw InputError.
class Hdf5Store {
 public:
  Hdf5Store(const Hdf5Layout& layout, ColumnPlace place);

  const Hdf5Field& field(std::size_t field) const { return entry_.fields[field]; }
  bool is_plain() const { return entry_.form == Hdf5Entry::Form::plain; }
  bool is_transposed() const { return transposed_; }
  std::size_t add_as_ticks(std::size_t field);  // returns a field that has its times as they are stored
  std::int64_t columns() const;  // along the axis that does not count rows; of packed bits, eight to a byte

  // What a block of whole rows costs.
  struct Costs {
    std::int64_t row_bytes = 0;
    std::int64_t chunk_rows = 1;
    std::int64_t chunk_bytes = 0;
    std::optional<std::int64_t> block_rows;  // if it has a wish of its own
  };
  Costs costs() const;

  void read(RowRange rows, StoredBlock& to, ReadBuffers& buffers) const;
  Cells read_cells(ColumnPlace place, RowRange rows, ReadBuffers& buffers) const;

  // Of a plain block. Text of variable length is in none, and comes from read_cells alone.
  bool is_in_blocks(std::size_t field) const;
  StoredNumbers column(const StoredBlock& block, ColumnPlace place) const;
  std::size_t index_stride(const StoredBlock& block) const;  // in bytes

  // Of the others. The rows count from the block's first.
  void gather(const StoredBlock& block, RowRange rows, FeatureOfColumn feature_of, SparseRows& to) const;

  Cells cells(const StoredBlock& block, ColumnPlace place) const;

 private:
  std::int64_t stored_width() const { return array_->shape()[transposed_ ? 0 : 1]; }
  Box box(RowRange rows, std::int64_t first_index, std::int64_t width) const;
  void read(RowRange rows, std::int64_t first_index, std::int64_t width, StoredBlock& to,
            ReadBuffers& buffers) const;
  BitRows bits(const StoredBlock& block) const;
  [[noreturn]] void refuse_damaged(const hdf5::Error& error) const;

  std::string where_;
  Hdf5Entry entry_;
  bool transposed_;
  std::optional<Hdf5Array> array_;  // one of the two
  std::optional<CsrMatrix> matrix_;
};

}  // namespace coppice
