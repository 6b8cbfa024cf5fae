#include "kernels/cpu/rows_by_slot.h"

#include <algorithm>
#include <functional>

namespace coppice {
namespace {

RowsBySlot::Block turned_round(const SlabView& slab, int64_t begin, int64_t end) {
  static_assert(RowsBySlot::block_rows * sizeof(RowStatistic) <= UINT16_MAX &&
                most_bundled_slots <= UINT16_MAX);
  const auto offset_of = [&](int64_t row) {
    return static_cast<uint16_t>((row - begin) * sizeof(RowStatistic));
  };
  std::vector<int32_t> counts(slab.slots);
  for (int64_t at = slab.row_starts[begin]; at < slab.row_starts[end]; ++at) ++counts[slab.short_slots[at]];
  RowsBySlot::Block block;
  for (int32_t slot = 0; slot < slab.slots; ++slot) {
    if (counts[slot] > 0)
      block.runs.push_back({static_cast<uint16_t>(slot),
                            static_cast<uint16_t>(divide_up(counts[slot], RowsBySlot::chunk_rows))});
  }
  std::ranges::sort(block.runs, std::greater(), &RowsBySlot::Run::chunks);

  std::vector<int32_t> next(slab.slots);
  int32_t size = 0;
  for (const auto [slot, chunks] : block.runs) {
    next[slot] = size;
    size += chunks * RowsBySlot::chunk_rows;
  }
  block.offsets.assign(size, offset_of(begin + RowsBySlot::block_rows));
  for (int64_t row = begin; row < end; ++row) {
    for (int64_t at = slab.row_starts[row]; at < slab.row_starts[row + 1]; ++at)
      block.offsets[next[slab.short_slots[at]]++] = offset_of(row);
  }
  return block;
}

}  // namespace

const RowsBySlot::Block& RowsBySlot::block(const SlabView& slab, int64_t index) const {
  auto& [mutex, block] = blocks_[index];
  const std::scoped_lock lock(mutex);
  if (!block)
    block = turned_round(slab, index * block_rows, std::min<int64_t>((index + 1) * block_rows, slab.rows));
  return *block;
}

}  // namespace coppice
