// What a job's rows will take in memory, told from a small sample of them.
#pragma once

#include "data/dataset.h"
#include "data/table.h"

namespace coppice {

// The same on all ranks.
struct TableEstimate {
  // The most that a rank holds while it surveys its rows. That is over before there is a slab.
  int64_t survey_bytes(int threads, int ranks) const;
  // What a rank holds beside its rows while it bins them.
  int64_t binning_bytes(int threads) const;

  // That of the label with most outputs. The task and classes are those that the sample suggests.
  Schema schema;
  Slab layout;  // features and form, but no rows
  int64_t train_rows = 0;
  int64_t validation_rows = 0;
  int64_t test_rows = 0;
  int64_t searches = 1;  // at least; the sample may lack some values of data.for_each

  double slab_bytes_per_row = 0;
  double other_bytes_per_row = 0;  // labels, weights and the other roles
  int64_t fixed_bytes = 0;         // names, categories and edges
  double nonzeros_per_row = 0;     // missing values count

  std::vector<ReadRun> read_runs;  // of data.train
};

// Collective. Opens the tables, and reads a few thousand rows of data.train. Throws InputError on all ranks.
TableEstimate estimate_table(const Reading& reading, const JobInputs& inputs, const Job& job, int max_bin);

}  // namespace coppice
