// This rank's share of a job's rows, read and binned.
#pragma once

#include <functional>
#include <vector>

#include "base/log.h"
#include "base/schema.h"
#include "bins/edges.h"
#include "comm/comm.h"
#include "config/job.h"
#include "dataset/roles.h"
#include "kernels/api/slab.h"
#include "table/input.h"

namespace coppice {

// The rows of data.train, data.validation or data.test. Each input numbers its global rows from 0.
struct Part {
  int32_t local_begin = 0;
  int32_t local_end = 0;
  int64_t global_rows = 0;   // unlabelled ones included
  std::vector<RowRun> runs;  // ascending; they cover [local_begin, local_end)
  // By run, or empty for none: no other rank has a row between it and the run before. Only a cut has such.
  std::vector<bool> follows_own_run;
};

// What one rank read of data.train, which need not be the rows that it holds.
struct RankReading {
  int64_t rows = 0;
  std::vector<std::string> files;
};

// What the searches of a label list or data.for_each are cut from. Its columns go by slab row.
struct SearchColumns {
  std::vector<Schema> schemas;  // of each label, without features
  std::vector<std::vector<float>> labels;
  std::vector<float> weights;
  bool labels_are_listed = false;
  std::vector<Subset> subsets;
  std::vector<int32_t> subset_of_row;    // -1 where the value is missing, or not one of data.train's
  std::vector<int64_t> unlabelled_rows;  // by search
};

// `schema`, `labels` and `weights` are those of the chosen search, which at first is search 0.
struct Dataset {
  // One for each label and, within it, each value of data.for_each. Without a label list or data.for_each
  // there is one, whose name is empty.
  std::vector<std::string> search_names() const;
  // Not collective. Rows of other data.for_each values get no label.
  void prepare_search(size_t search);

  Schema schema;
  // [feature][value bin]: the largest value that falls in the bin. A feature's last is +infinity.
  std::vector<std::vector<float>> upper_edges;
  BinCounts rare_value_bins;  // as in BinPlan
  Slab slab;                  // train, then validation, then test
  Part train;
  Part validation;
  Part test;
  std::vector<float> labels;   // a position in schema.classes, or a target; NaN if there is none
  std::vector<float> weights;  // empty without data.weight
  // Of the chosen search, over all ranks: the rows of data.train that lack a label, without those of other
  // data.for_each values.
  int64_t unlabelled_rows = 0;

  RoleColumns roles;                   // by slab row; the weights have moved to `weights`
  std::vector<Cells> kept;             // data.keep, by slab row, of the inputs whose predictions are written
  std::vector<Measure> kept_measures;  // beside them: the times that their text stands for
  std::vector<std::vector<float>> start_margins;  // by output and slab row, under model.init_from
  // For category statistics. By categorical feature and slab row, as TileForm::numbered has them.
  std::vector<std::vector<float>> value_numbers;
  Catalog catalog;  // of the first training file

  // Of every row's features, weight, group, time and fold number. Labels are left out, so that a job may gain
  // some. It does not depend on ranks, threads, max_bin or the files' format.
  std::string content_digest;
  // Whether version 0.1.0 may have found another digest for these same files.
  bool is_read_anew = false;
  RankReading reading;
  SearchColumns searches;  // empty without a label list or data.for_each

  double read_seconds = 0;
  double bin_seconds = 0;
};

enum class SlabForm : uint8_t { smaller, dense, sparse };

struct TableEstimate;

struct BinOptions {
  int max_bin = max_codes;
  SlabForm form = SlabForm::smaller;  // it changes no result
  // Each run of so many consecutive ranks holds all rows, and the k-th ranks of all runs hold the same ones.
  // It divides the number of ranks. Zero: all of them.
  int team_ranks = 0;
  // If set, all ranks call it before the passes over the rows. It returns what stands in for `team_ranks`, or
  // throws InputError on all ranks.
  std::function<int(const TableEstimate&)> admit;
};

// Found once, so that the SQL step is not repeated for another max_bin.
struct JobInputs {
  Input train;
  std::optional<Input> validation;
  std::optional<Input> test;
};

// Both are collective, and throw InputError on all ranks. The rows are streamed twice: for the edges, and to
// bin them.
JobInputs find_inputs(const Reading& reading, const TableSource& source);
Dataset load_dataset(const Reading& reading, const JobInputs& inputs, const Job& job,
                     const BinOptions& options);

}  // namespace coppice
