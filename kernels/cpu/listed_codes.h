// Visits the codes that a node's rows have in a few listed features.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "kernels/cpu/node_task.h"

namespace coppice {

inline constexpr int64_t prefetch_distance = 16;  // rows
inline constexpr size_t listed_together = 6;      // their positions and codes fit the registers

// The row that will be needed shortly, or the last.
inline int64_t row_ahead(Segment rows, int64_t i) {
  return rows[std::min(i + prefetch_distance, std::ssize(rows) - 1)].row;
}

// Where speculative store bypass is off, as on many hosts, a load waits for the addresses of all earlier
// stores. So a row's codes are loaded together, and before the stores of the row before it.
template <size_t count, class Lanes, class Add>
void visit_group(const NodeTask& task, Segment rows, const ListedFeature* listed, const Add& add) {
  const uint8_t* const codes = task.slab.codes;
  const int64_t stride = task.slab.feature_count;
  const int lanes = task.rule.lanes;
  std::array<int64_t, count> features;
  for (size_t k = 0; k < count; ++k) features[k] = listed[k].feature;
  const auto load = [&](int64_t i) {
    const uint8_t* row = codes + rows[i].row * stride;
    std::array<unsigned, count> loaded;
    for (size_t k = 0; k < count; ++k) loaded[k] = row[features[k]];
    return loaded;
  };
  auto next = load(0);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const uint8_t* ahead = codes + row_ahead(rows, i) * stride;
    __builtin_prefetch(ahead + features[0]);
    __builtin_prefetch(ahead + features[count - 1]);
    const auto current = std::exchange(next, load(std::min(i + 1, std::ssize(rows) - 1)));
    const Lanes row(rows[i].statistic, lanes);
#pragma GCC unroll 8
    for (size_t k = 0; k < count; ++k) add(row, k, current[k]);
  }
}

template <class Lanes, class Add>
void visit_sparse_group(const NodeTask& task, Segment rows, std::span<const ListedFeature> group,
                        const Add& add) {
  for (const Entry& entry : rows) {
    const Lanes row(entry.statistic, task.rule.lanes);
    for (size_t k = 0; k < group.size(); ++k) add(row, k, task.slab.code(entry.row, group[k].feature));
  }
}

// Calls add(row's Lanes, position in `group`, code) for each row and each of at most `listed_together`
// features.
template <class Lanes, size_t count = listed_together, class Add>
void visit_listed_codes(const NodeTask& task, Segment rows, std::span<const ListedFeature> group,
                        const Add& add) {
  if constexpr (count == listed_together) {
    if (task.slab.sparse) return visit_sparse_group<Lanes>(task, rows, group, add);
  }
  if constexpr (count > 0) {
    if (group.size() < count) return visit_listed_codes<Lanes, count - 1>(task, rows, group, add);
    if (!rows.empty()) visit_group<count, Lanes>(task, rows, group.data(), add);
  }
}

}  // namespace coppice
