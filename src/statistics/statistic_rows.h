// One fit's own copy of the rows, with category statistics after their features.
#pragma once

#include "config/job.h"
#include "ensemble/training_rows.h"
#include "statistics/category_index.h"

namespace coppice {

struct StatisticInputs {
  const Job& job;
  const Dataset& data;
  const TrainingRows& rows;
  std::span<const uint8_t> train;  // of the search, which the index counts
  std::span<const IndexedColumn> index;
};

// A bin of a statistic has the same distance from the mean label in every fit. So the trees of several fits
// can share one's tables and edges.
struct StatisticRows {
  // Collective. Only the labels of `trained` enter, and none enters its own row's statistics.
  StatisticRows(Comm& comm, int threads, const StatisticInputs& inputs, const StatisticColumns& columns,
                std::span<const uint8_t> trained, uint64_t random_state);
  StatisticRows(const StatisticRows&) = delete;
  StatisticRows& operator=(const StatisticRows&) = delete;

  Slab slab;
  std::vector<std::vector<float>> upper_edges;
  Schema schema;
  TrainingRows rows;  // of those
};

}  // namespace coppice
