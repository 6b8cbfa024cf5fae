// What every file format provides: some rows of chosen columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "data/cells.h"

namespace coppice {

struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

// One thread's working memory, kept from read to read.
struct ReadBuffers {
  std::vector<std::vector<std::byte>> stored;  // a block as the file has it
  std::vector<std::byte> compressed;
  std::vector<std::byte> inflated;
  std::vector<float> tile;
};

// A few rows of features, [row][feature], that fit the cache. Missing is the one quiet NaN, and no zero is
// negative, so equal values have equal bits.
struct Tile {
  RowRange rows;
  const float* values = nullptr;
};

using TileSink = std::function<void(const Tile&)>;

// How a source likes to be read.
struct SourceShape {
  std::int64_t rows = 0;
  std::int64_t chunk_rows = 1;  // a read that starts or ends between multiples of this wastes work
  std::int64_t block_rows = 1;  // the most to read at once
};

// One open file. Rows count from its first. Any thread may read, and a failure is an InputError.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  virtual SourceShape shape() const = 0;
  virtual CellKind kind(std::size_t exact_column) const = 0;
  virtual bool holds_integers(std::size_t /*feature*/) const { return false; }

  // Hands over at most block_rows rows, in order.
  virtual void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const = 0;
  virtual Cells read_cells(std::size_t exact_column, RowRange rows) const = 0;
};

}  // namespace coppice
