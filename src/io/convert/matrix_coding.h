// The smallest form that holds a matrix's values, and its rows in that form.
#pragma once

#include <algorithm>
#include <limits>

#include "comm/bytes.h"
#include "io/convert/stored_table.h"
#include "io/source/row_source.h"

namespace coppice {

// Of the values as tiles have them, which is in float32.
class MatrixSurvey {
 public:
  int64_t add(const Tile& tile, int64_t width);  // returns how many of its values are not zero
  void put(ByteWriter& writer) const;
  void merge(ByteReader& reader);

  // Fills in the form and the type. `unpack_bits` is the job's.
  void decide(bool unpack_bits, StoredMember& member) const;

  // The columns that float32 may not hold, ascending, if the input stores them as `kind`. A sparse column is
  // costly to read alone, so it counts only if it lies far from zero.
  std::vector<int32_t> columns_in_doubt(CellKind kind, int64_t rows, int64_t width) const;

 private:
  struct Range {
    float lowest = std::numeric_limits<float>::infinity();
    float highest = -std::numeric_limits<float>::infinity();
    int64_t count = 0;

    void include(const Range& other) {
      *this = {std::min(lowest, other.lowest), std::max(highest, other.highest), count + other.count};
    }
  };

  Range all_{0, 0};
  bool has_fractions_ = false;  // or NaN
  bool was_sparse_ = false;
  std::vector<Range> sparse_columns_;  // of the entries
};

// What the columns in doubt hold exactly.
struct ExactFacts {
  bool is_rounded = false;  // by float32
  bool has_missing = false;

  void add(const Cells& cells);
  bool is_settled(CellKind kind) const { return is_rounded && (has_missing || kind == CellKind::float64); }
  // Widens the member's type if need be, and returns whether it did.
  bool decide(CellKind kind, StoredMember& member) const;
};

// Gathers tiles that follow each other.
class MatrixRows {
 public:
  MatrixRows(const StoredMember& member, RowRange rows) : member_(member), rows_(rows) {}

  void add(const Tile& tile);  // dense, if the member is a dense matrix
  // After the tiles: one column of all the rows, in place of its rounded values.
  void make_exact(int32_t column, const Cells& cells);
  // Returns the entries before the next rows.
  int64_t store(size_t member, int64_t entries_before, std::vector<StoredSlice>& slices);

 private:
  const StoredMember& member_;
  RowRange rows_;
  Bytes values_;  // all of a dense matrix, and the entries of a sparse one
  RowEntries sparse_;
};

}  // namespace coppice
