// What every file format provides: some rows of chosen columns.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/source/cells.h"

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
  std::vector<float> densified;  // not for sources
  std::any cursor;               // whatever lets the latest source go on where it stopped
};

// A few rows of features, [row][feature], that fit the cache. Missing is the one quiet NaN, and no zero is
// negative, so equal values have equal bits.
struct Tile {
  RowRange rows;
  const float* values = nullptr;

  // A source of sparse rows may set these. Row r, counted from the tile's first, then has the entries
  // [row_starts[r], row_starts[r + 1]) of `values`, by ascending feature, and its other features are zero.
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* features = nullptr;

  // By feature, or empty. A feature that is read as words has positions in its list for values. A number is
  // spelt as Cells::spell does, and an empty text is missing. A tile with words is never sparse.
  std::span<const std::vector<std::string>* const> words;

  bool is_sparse() const { return row_starts != nullptr; }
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
  // If a file comes in pieces of any sizes, such as row groups: their first rows, in place of chunk_rows and
  // block_rows. A piece is best read by one thread, from its start.
  virtual std::vector<std::int64_t> piece_starts() const { return {}; }
  virtual CellKind kind(std::size_t exact_column) const = 0;

  // The rows lie within one block or piece. With the same buffers, a read of the same rows as the last, or of
  // those that follow, does not start the piece again. Tiles come in order, in bounded memory.
  virtual void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const = 0;
  // The rows lie within one piece, or anywhere if there are no pieces.
  virtual Cells read_cells(std::size_t exact_column, RowRange rows, ReadBuffers& buffers) const = 0;
};

}  // namespace coppice
