// What fits take in memory. It needs only a table's layout, so the estimate before reading and the plan
// before training are the same arithmetic.
#pragma once

#include <span>

#include "fit/fit_plan.h"
#include "tree/step_limits.h"

namespace coppice {

inline constexpr int64_t int64_bytes = sizeof(int64_t);

// The most that any of some groups asks for, on any number of ranks.
struct FitDemands {
  bool forest = false;
  int outputs = 1;
  int lanes = 2;
  HistogramNeeds histograms;
  int32_t packed_features = 0;     // of a dense slab, if boosting sums them all
  int64_t values_per_row = 1;      // that are stored, by a guess if the slab is sparse
  int64_t rows_by_slot_bytes = 0;  // on a rank; zero if a CPU would not use them
  int64_t variants = 1;
  int64_t leaves = 1;  // of a tree
  int depth = 1;
  int64_t trees = 1;  // of a model
  bool stops_early = false;
  int64_t objective_row_bytes = 0;
  int64_t statistic_row_bytes = 0;
  int64_t statistic_bytes = 0;  // of a fit's tables
  bool scores_out_of_bag = false;
  double sorted_share = 1;  // of the rows, for a score

  // For a rank's rows of a table with this layout, which store so many values if they are sparse.
  void consider_rows_by_slot(const Slab& layout, int64_t rows, int64_t values);
};

inline constexpr int64_t sorted_row_bytes = 24;

// `held_out_share` is that of the test rows, or of the validation rows.
double most_sorted_share(const Job& job, std::span<const FitGroup> groups, double held_out_share);

// Throws InputError if a parameter does not suit the table. `train_rows` are those of all ranks.
FitDemands demands_of(const Job& job, const Slab& inputs, const Schema& schema, int64_t train_rows,
                      std::span<const FitGroup> groups);

// The same in bytes, on a rank with so many rows.
struct FitNeeds : FitDemands {
  FitNeeds(const FitDemands& demands, int64_t rank_rows, Parallelism workers);

  Parallelism parallelism;
  int64_t rows;
  int64_t fit_bytes;           // labels, weights, masks, margins and predictions
  int64_t list_bytes;          // of one tree's rows: two entries each, or on a CPU one, a statistic and marks
  int64_t largest_tree_bytes;  // while it grows
  int64_t scoring_bytes;       // on the host
  int64_t thread_bytes;        // of all threads, for histograms, scans and sums
  int64_t history_bytes;       // on a GPU: the weights and masks that score the final fit

  int64_t scratch_bytes() const { return scoring_bytes + thread_bytes; }
  int64_t least_device_bytes() const;  // for one fit; a CPU is its own device
  int64_t least_host_bytes() const;
};

}  // namespace coppice
