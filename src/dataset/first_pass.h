// The first pass over a job's rows: what it takes to choose bins, classes and subsets.
#pragma once

#include <vector>

#include "bins/survey.h"
#include "dataset/classes.h"
#include "dataset/job_tables.h"

namespace coppice {

// The survey is this rank's, and the rest is the same on all.
struct Findings {
  Survey survey;  // of data.train, as are the distinct values
  std::vector<DistinctValues> labels;
  DistinctValues subsets;
  std::vector<int64_t> has_missing;  // by feature: 1 if a row of any input lacks it
  uint64_t features_hash = 0;
  bool is_sparse = false;       // some rows of data.train left their zeros out
  std::vector<int32_t> gapped;  // if so: the features that some row of data.train lacks
};

// All are collective, and throw InputError on all ranks.
// The distinct values are in the findings of one: survey_labels, or else survey_tables `with_labels`.
Findings survey_labels(const Reading& reading, const JobTable& train);
Findings survey_tables(const Reading& reading, const JobTables& tables, int max_bins, bool with_labels);
// Each rank gives rows that it can read, and all of them are in the survey's sample.
Findings survey_sample(const Reading& reading, const JobTable& train, std::vector<RowRange> rows,
                       int max_bins);
uint64_t hash_features(const Reading& reading, const JobTables& tables);

// Collective. The sum, modulo 2^64.
uint64_t sum_hashes(Comm& comm, uint64_t mine);

}  // namespace coppice
