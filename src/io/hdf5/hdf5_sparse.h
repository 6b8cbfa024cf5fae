// The two ways to store rows that are mostly zero: CSR, and the bits of numpy.packbits.
#pragma once

#include "io/hdf5/hdf5_array.h"

namespace coppice {

// The arrays of a sparse tile.
struct SparseRows {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> features;
  std::vector<float> values;
};

// For each column of a matrix, its feature, or -1 if it is not in use.
using FeatureOfColumn = std::span<const std::int32_t>;

// Some rows of packed bits. The first column is the highest bit of a row's first byte.
struct BitRows {
  const std::byte* first = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t byte_stride = 0;
  std::int64_t bytes = 0;  // of a row

  // `feature_of` has a column for every bit.
  void gather(RowRange rows, FeatureOfColumn feature_of, SparseRows& to) const;
  Cells column(std::int64_t rows, std::int64_t index) const;
};

// Some rows of a CSR matrix, checked. A row's entries may come in any order, and repeated ones add up, as in
// SciPy.
struct CsrRows {
  std::vector<std::int64_t> starts;  // from zero
  std::vector<std::int64_t> indices;
  NumberType type = NumberType::f32;
  std::vector<std::byte> stored;

  void gather(RowRange rows, FeatureOfColumn feature_of, SparseRows& to) const;
  Cells column(std::int64_t index) const;
};

// Its functions throw hdf5::Error.
class CsrMatrix {
 public:
  CsrMatrix(const hdf5::Handle& group, std::int64_t width);

  std::int64_t block_rows() const;
  void read(RowRange rows, CsrRows& to, ReadBuffers& buffers) const;

 private:
  Hdf5Array indptr_;
  Hdf5Array indices_;
  Hdf5Array data_;
  std::int64_t width_;
};

}  // namespace coppice
