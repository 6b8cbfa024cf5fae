// Finds the features that lie so far from zero that float32 merges their values, and an origin for each.
#pragma once

#include <span>
#include <vector>

#include "bins/edges.h"
#include "table/table.h"

namespace coppice {

// A float32 that has a bin, or much of one, to itself, and that several values may have been rounded to.
struct SuspectValue {
  int32_t feature = 0;
  float value = 0;
};

// Ascending. Most features have none, and so are never read again.
std::vector<float> suspect_values(const ValueDistribution& distribution);

// Collective. The table's scales, with an origin wherever one parts more values than it merges. That takes a
// pass over the suspects' columns. It depends on the values alone, and not on their types or order.
std::vector<FeatureScale> scales_with_origins(const Reading& reading, const Table& table,
                                              std::span<const SuspectValue> suspects,
                                              std::span<const std::vector<float>> upper_edges);

}  // namespace coppice
