// What a job's rows will take in memory, told from a small sample of them.
#pragma once

#include <memory>

#include "dataset/job_tables.h"

namespace coppice {

// The same on all ranks.
struct TableEstimate {
  // The most that a rank holds while it surveys its rows. That is over before there is a slab.
  int64_t survey_bytes(int threads, int ranks) const;
  // What a rank holds beside its rows while it bins them.
  int64_t binning_bytes(int threads, int ranks) const;
  int reading_threads(int threads, int ranks) const;  // those that have a block to read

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
  int64_t reader_bytes = 0;        // what one thread needs to decode the files
  int64_t block_rows = 1;          // that one thread reads
  int64_t open_bytes = 0;          // the dictionaries of the open tables
  int64_t counting_bytes = 0;      // of the categories, before the tables are open
  int64_t peak_bytes = 0;          // that a rank has taken so far, with the program
  double kept_text_bytes = 0;      // part of `other_bytes_per_row`

  std::shared_ptr<const Table> train;  // null for tables that were open already
};

int64_t dictionary_bytes(std::span<const Categories> categories);

// Collective. Opens the tables, and reads a few thousand rows of data.train. Throws InputError on all ranks.
TableEstimate estimate_table(const Reading& reading, const JobInputs& inputs, const Job& job, int max_bin);
// Collective. The same for tables that are open.
TableEstimate estimate_table(const Reading& reading, const JobTables& tables, const Job& job, int max_bin);

}  // namespace coppice
