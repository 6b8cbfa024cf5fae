// Reads rows of one leaf in one row group, as features or as cells.
#pragma once

#include <functional>

#include "io/parquet/layout.h"
#include "io/source/row_source.h"
#include "io/source/word_list.h"

namespace coppice {

// What the leaf readers of one thread share.
struct LeafMemory {
  ParquetBatchMemory batch;
  std::vector<uint8_t> present;
  std::vector<std::byte> numbers;
  std::vector<float> floats;
  std::vector<float> word_of_entry;
  std::string text;
};

// Rows count from the file's first. A fault is an InputError, after which the reader is of no use.
class LeafReader {
 public:
  // `stored`, which outlives it, stands in for the file's own description of the leaf.
  LeafReader(const ParquetLayout& layout, int group, int leaf, const ParquetLeaf* stored = nullptr);

  // Both fill [row][column of the leaf].
  void read_numbers(RowRange rows, std::span<const double> missing, LeafMemory& memory, float* to);
  void read_words(RowRange rows, std::span<const double> missing, LeafMemory& memory, WordList& words,
                  float* to);

  Cells read_cells(RowRange rows, int64_t column, LeafMemory& memory);

  ChunkReader& chunk() { return *chunk_; }

 private:
  // Consecutive slots, counted from the first of the rows being read.
  struct Slots {
    int64_t first = 0;
    int64_t count = 0;
    const uint8_t* present = nullptr;  // which have a value; null if all do
  };
  using Visitor = std::function<void(const ParquetBatch&, Slots)>;

  void visit(RowRange rows, bool as_entries, LeafMemory& memory, const Visitor& visitor);
  void advance(int64_t rows, bool as_entries, LeafMemory& memory, const Visitor& visitor);
  Slots slots_of(const ParquetBatch& batch, int64_t first, std::vector<uint8_t>& present) const;
  void check_lists_are_whole(const ParquetBatch& batch, int64_t first) const;
  [[noreturn]] void refuse_ragged() const;

  Cells cells_of(ParquetValues values, LeafMemory& memory) const;
  void unpack_bits(ParquetValues values, float* to) const;
  float add_word(ParquetValues values, int64_t i, std::span<const double> missing, LeafMemory& memory,
                 WordList& words) const;

  const ParquetLayout* layout_;
  int leaf_;
  const ParquetLeaf* stored_;
  LeafLayout shape_;
  std::unique_ptr<ChunkReader> chunk_;
  RowRange group_rows_;
  bool has_null_lists_ = false;  // which have one level, so that a row's place is found by counting
  int64_t row_ = 0;              // the next
  int64_t level_ = 0;            // its first
};

}  // namespace coppice
