// Visits the slots that a node's rows store in a sparse slab.
#pragma once

#include <algorithm>

#include "kernels/cpu/segment.h"

namespace coppice {

// Calls add(entry, slots) for each row.
template <class Rows, class Add>
void for_each_sparse_row(const SlabView& slab, Rows rows, const Add& add) {
  const auto visit = [&, starts = slab.row_starts](const auto* slots) {
    const auto fetch_start = [&](int64_t i) {
      prefetch(starts + rows[i].row);
      prefetch_statistic(rows, i);
    };
    const auto fetch_slots = [&](int64_t i) {
      const auto* first = reinterpret_cast<const char*>(slots + starts[rows[i].row]);
      for (const int line : {0, 1, 2}) prefetch(first + 64 * line);
    };
    // Most nodes have few rows, so the first ones count too.
    const int64_t count = std::ssize(rows);
    for (int64_t i = 0; i < std::min(count, prefetch_distance); ++i) fetch_start(i);
    for (int64_t i = 0; i < std::min(count, prefetch_distance / 2); ++i) fetch_slots(i);
    for (int64_t i = 0; i < count; ++i) {
      fetch_start(std::min(i + prefetch_distance, count - 1));
      fetch_slots(std::min(i + prefetch_distance / 2, count - 1));
      const Entry entry = rows[i];
      add(entry, std::span(slots + starts[entry.row], slots + starts[entry.row + 1]));
    }
  };
  if (slab.has_short_slots()) {
    visit(slab.short_slots);
  } else {
    visit(slab.long_slots);
  }
}

}  // namespace coppice
