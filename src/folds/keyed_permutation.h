// A shuffle that needs no table, so any rank can tell where any item goes.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/api/random.h"

namespace coppice {

// A bijection of [0, size), picked by the key. It is a Feistel network on a grid whose width is a power of
// two near the root of the size, and it walks on from the few cells that lie past the end.
class KeyedPermutation {
 public:
  KeyedPermutation(uint64_t key, int64_t size)
      : key_(key),
        size_(static_cast<uint64_t>(size)),
        column_bits_(std::max<uint64_t>(std::bit_width(size_) / 2, 2)),
        lines_(std::max<uint64_t>(divide_up(size_, uint64_t{1} << column_bits_), 4)),
        rounds_(size_ < (1U << 16U) ? 6 : 2) {}  // a small grid mixes slowly

  int64_t operator()(int64_t item) const {
    auto place = static_cast<uint64_t>(item);
    do {
      place = shuffle_grid(place);
    } while (place >= size_);
    return static_cast<int64_t>(place);
  }

 private:
  uint64_t shuffle_grid(uint64_t place) const {
    const uint64_t column_mask = (uint64_t{1} << column_bits_) - 1;
    uint64_t line = place >> column_bits_;
    uint64_t column = place & column_mask;
    for (uint64_t round = 0; round < rounds_; ++round) {
      line += (draw(2 * round, column) * lines_) >> 32U;
      line -= line >= lines_ ? lines_ : 0;
      column = (column + draw(2 * round + 1, line)) & column_mask;
    }
    return (line << column_bits_) | column;
  }

  // 32 uniform bits.
  uint64_t draw(uint64_t step, uint64_t half) const { return derive_key(key_, (step << 32U) | half) >> 32U; }

  uint64_t key_;
  uint64_t size_;
  uint64_t column_bits_;
  uint64_t lines_;
  uint64_t rounds_;
};

}  // namespace coppice
