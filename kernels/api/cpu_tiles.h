// The shapes in which a CPU holds columns and sums narrow gradients. The plans of steps and of memory follow
// them.
#pragma once

#include "kernels/api/row_rule.h"
#include "kernels/api/slab.h"

namespace coppice {

inline constexpr int tile_features = 56;                // their tables stay in L2 together
inline constexpr int64_t table_stride = max_codes + 8;  // so that equal codes do not share a cache set
inline constexpr int most_swept_nodes = 16;             // each has tables of its own

// In int64s: a table for each feature, and one for each pair.
constexpr int64_t tile_tables_size(int64_t features) { return (features + features / 2) * table_stride; }

// Whether nodes share their passes over so many dense rows: they are one tile wide, and outgrow the cache.
constexpr bool is_worth_a_sweep(int64_t rows, int64_t features) {
  constexpr int64_t smallest_swept_bytes = int64_t{2} << 20;
  return features <= tile_features &&
         rows * (features + int64_t{sizeof(RowStatistic)}) >= smallest_swept_bytes;
}

// A bundle of nodes shares its adds. Its scratch has a vector for each slot of a table, and for each row of a
// block.
inline constexpr int most_bundled_nodes = 8;
inline constexpr int64_t most_bundled_slots = 16384;
inline constexpr int64_t slot_block_rows = 2048;
inline constexpr int64_t bundle_scratch_size = 1 << 18;  // one huge page
static_assert(bundle_scratch_size >= most_bundled_nodes * (most_bundled_slots + slot_block_rows + 128));

// About what a sparse slab with so many values takes once more as RowsBySlot. Zero if that is not worth
// having, because a block has few rows for each slot.
inline int64_t rows_by_slot_bytes(int64_t rows, int64_t slots, int64_t values) {
  const int64_t runs = divide_up(rows, slot_block_rows) * slots;
  return slots <= most_bundled_slots && values >= 8 * runs ? 2 * values + 8 * runs : 0;
}

// For the feature-major copy: what the memory budget of a fit (docs/performance.md) leaves over.
constexpr int64_t most_column_bytes(int64_t rows) { return (int64_t{32} << 20) + 12 * rows; }

}  // namespace coppice
