#include "kernels/cpu/packed_histogram.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "kernels/cpu/packed_table.h"
#include "kernels/cpu/packed_tile.h"
#include "kernels/cpu/sparse_rows.h"

namespace coppice {
namespace {

void build_dense(const NodeTask& task, std::vector<int64_t>& tables) {
  tables.resize(std::max(std::ssize(tables), tile_tables_size(tile_features)));
  Lookahead nothing;
  NodeTask tile = task;
  for (auto rest = task.features; !rest.empty(); rest = rest.subspan(tile.features.size())) {
    tile.features = rest.first(std::min<size_t>(tile_features, rest.size()));
    SharedHistogram target;
    PackedTile sums(tile, tables.data(), target);
    in_either_blocks<tile_block_rows>(tile.rows, [&](auto rows) { sums.add(rows, nothing); });
    sums.flush();
    tile.sums_total = false;
  }
}

void build_sparse(const NodeTask& task, std::vector<int64_t>& scratch) {
  const int64_t total_slot = task.slab.slots;
  scratch.resize(total_slot + 1);
  int64_t* __restrict table = scratch.data();
  int64_t unflushed_rows = 0;
  bool begun = false;
  const auto flush = [&] {
    unpack(table, total_slot + 1, task.histogram, std::exchange(begun, true));
    unflushed_rows = 0;
  };
  in_either_blocks(task.rows, [&](auto rows) {
    if (unflushed_rows + std::ssize(rows) > narrow_rows) flush();
    unflushed_rows += std::ssize(rows);
    int64_t total = 0;
    for_each_sparse_row(task.slab, rows, [&](Entry entry, auto slots) {
      const int64_t pair = packed(entry);
      const auto* slot = slots.data();
      const auto* const end = slot + slots.size();
      for (; end - slot >= 4; slot += 4) {
        const size_t a = slot[0];
        const size_t b = slot[1];
        const size_t c = slot[2];
        const size_t d = slot[3];
        std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the loads ahead of the stores
        table[a] += pair;
        table[b] += pair;
        table[c] += pair;
        table[d] += pair;
      }
      for (; slot < end; ++slot) table[*slot] += pair;
      total += pair;
    });
    table[total_slot] += total;
  });
  flush();
}

}  // namespace

// Unpacking visits every slot, so it needs a few values per slot to pay.
bool packing_pays(const NodeTask& task) {
  if (!task.rule.narrow || task.node.summed != Summed::every_feature) return false;
  const int64_t rows = rows_in(task.rows);
  if (rows == 0) return false;
  const SlabView& slab = task.slab;
  const int64_t values_per_row = slab.sparse ? slab.row_starts[slab.rows] / slab.rows : slab.feature_count;
  return rows * values_per_row > slab.slots;
}

void build_packed_histogram(const NodeTask& task, std::vector<int64_t>& tables) {
  (task.slab.sparse ? build_sparse : build_dense)(task, tables);
}

}  // namespace coppice
