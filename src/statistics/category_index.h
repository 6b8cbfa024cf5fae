// What all fits of a search share of their category statistics: each row's entry in each table. It has no
// label in it.
#pragma once

#include "comm/comm.h"
#include "dataset/dataset.h"
#include "statistics/statistic_columns.h"

namespace coppice {

struct IndexedColumn {
  std::vector<int64_t> keys;     // of the training rows of all ranks, ascending
  std::vector<int64_t> counts;   // of those rows: by key, and a last zero
  std::vector<int32_t> entries;  // by local row; one past the keys if it has none of them
};

// Collective. Beside `columns.pairs`.
std::vector<IndexedColumn> index_categories(Comm& comm, int threads, const Dataset& data,
                                            std::span<const uint8_t> train, const StatisticColumns& columns);

}  // namespace coppice
