// Turns dense or sparse tiles into the rows of a dense or sparse slab.
#pragma once

#include <vector>

#include "bins/bin_plan.h"
#include "bins/tile_loops.h"
#include "table/table.h"

namespace coppice {

// Consecutive rows as a slab stores them.
struct CodedRows {
  std::vector<uint8_t> bytes;    // of codes, or of slots
  std::vector<int32_t> lengths;  // sparse: how many slots each row has
};

// Of a code or a slot.
size_t bytes_per_entry(const Slab& layout);

// A copy of `count` rows, from row `first` on.
CodedRows slice_of(const CodedRows& rows, int64_t first, int64_t count, const Slab& layout);

// One thread's means to code rows. A sparse tile takes time in proportion to its entries and to what is
// stored.
class RowCoder {
 public:
  // `edges` and `layout` outlive it.
  RowCoder(const BinPlan& plan, const EdgeTable& edges, const Slab& layout);

  CodedRows code(const Table& table, RowRange rows, ReadBuffers& buffers);

 private:
  void bin_sparse_tile(const Tile& tile, uint8_t* codes);
  void list_dense_row(const float* row);
  void list_sparse_row(const Tile& tile, int64_t row);
  std::span<const int32_t> bin_row_entries(const Tile& tile, int64_t row);  // into `codes_`
  void store(int32_t feature, uint8_t code);
  std::vector<uint8_t> take_slots();

  const EdgeTable& edges_;
  const Slab& layout_;
  std::vector<uint8_t> zero_codes_;    // by feature
  std::vector<int32_t> stored_zeros_;  // the features whose zeros a sparse slab stores
  UnusualValues unusual_;
  std::vector<float> values_;
  std::vector<uint8_t> codes_;
  std::vector<uint32_t> slots_;
};

}  // namespace coppice
