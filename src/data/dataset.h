// This rank's share of a job's rows, read and binned.
#pragma once

#include <vector>

#include "base/log.h"
#include "base/schema.h"
#include "comm/comm.h"
#include "config/job.h"
#include "kernels/api/slab.h"

namespace coppice {

// The rows of data.train, data.validation or data.test. Each input numbers its global rows from 0.
struct Part {
  int32_t local_begin = 0;
  int32_t local_end = 0;
  int64_t global_rows = 0;   // unlabelled ones included
  std::vector<RowRun> runs;  // ascending; they cover [local_begin, local_end)
};

struct Dataset {
  Schema schema;
  // [feature][value bin]: the largest value that falls in the bin. A feature's last is +infinity.
  std::vector<std::vector<float>> upper_edges;
  Slab slab;  // train, then validation, then test
  Part train;
  Part validation;
  Part test;
  std::vector<float> labels;   // a position in schema.classes, or a target; NaN if there is none
  std::vector<float> weights;  // empty without data.weight

  double read_seconds = 0;
  double bin_seconds = 0;
};

enum class SlabForm : uint8_t { smaller, dense, sparse };

struct BinOptions {
  int max_bin = max_codes;
  int threads = 1;
  SlabForm form = SlabForm::smaller;  // it changes no result
};

// Collective. Streams the rows twice, for the edges and to bin them. Throws InputError on all ranks.
Dataset load_dataset(Comm& comm, const Job& job, const BinOptions& options, Log& log);

inline Dataset load_dataset(Comm& comm, const Job& job, int max_bin, int threads, Log& log) {
  return load_dataset(comm, job, BinOptions{max_bin, threads}, log);
}

}  // namespace coppice
