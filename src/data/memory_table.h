// Rows that are already in memory, binned by the same code as files. For tests and benchmarks.
#pragma once

#include <span>

#include "data/dataset.h"

namespace coppice {

// All the rows, the same on every rank.
struct RowsInMemory {
  std::span<const float> features;  // [row][feature]
  std::span<const float> labels;    // classes are numbered in the order of their values
  std::span<const float> weights;   // may be empty
};

// Collective. Each rank keeps its share. Features are named X_0, X_1, ... Throws InputError on all ranks.
Dataset dataset_from_memory(Comm& comm, Task task, const RowsInMemory& train, const BinOptions& options = {},
                            const RowsInMemory& validation = {}, const RowsInMemory& test = {});

}  // namespace coppice
