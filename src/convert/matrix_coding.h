// The smallest form that holds a matrix's features, and its rows in that form.
#pragma once

#include "comm/bytes.h"
#include "convert/stored_table.h"
#include "source/row_source.h"

namespace coppice {

class MatrixSurvey {
 public:
  int64_t add(const Tile& tile, int64_t width);  // returns how many of its values are not zero
  void put(ByteWriter& writer) const { writer.put(*this); }
  void merge(ByteReader& reader);

  // Fills in the form and the type. `unpack_bits` is the job's.
  void decide(bool unpack_bits, StoredMember& member) const;

 private:
  float lowest_ = 0;
  float highest_ = 0;
  bool has_fractions_ = false;  // or NaN
  bool was_sparse_ = false;
};

// Gathers tiles that follow each other.
class MatrixRows {
 public:
  MatrixRows(const StoredMember& member, RowRange rows) : member_(member), rows_(rows) {}

  void add(const Tile& tile);  // dense, if the member is a dense matrix
  // Returns the entries before the next rows.
  int64_t store(size_t member, int64_t entries_before, std::vector<StoredSlice>& slices);

 private:
  const StoredMember& member_;
  RowRange rows_;
  Bytes dense_;
  RowEntries sparse_;
};

}  // namespace coppice
