// A sparse slab turned round: for each block of rows, the rows that store each slot. A node with most of the
// rows is then summed by loads alone, where going by rows also takes a store for each value.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "kernels/api/cpu_tiles.h"

namespace coppice {

class RowsBySlot {
 public:
  static constexpr int64_t block_rows = slot_block_rows;
  static constexpr int chunk_rows = 4;

  struct Run {
    uint16_t slot;
    uint16_t chunks;
  };

  struct Block {
    std::vector<Run> runs;  // the longest first, so that a loop's end can be predicted
    // Run by run, the bytes from the block's first statistic to each row's. A chunk is filled up with the row
    // after the block's last.
    std::vector<uint16_t> offsets;
  };

  explicit RowsBySlot(int64_t rows) : blocks_(divide_up(rows, block_rows)) {}

  // Made by the thread that first asks for it.
  const Block& block(const SlabView& slab, int64_t index) const;

 private:
  struct Guarded {
    std::mutex mutex;
    std::optional<Block> block;
  };
  mutable std::vector<Guarded> blocks_;
};

}  // namespace coppice
