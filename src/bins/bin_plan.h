// From the surveys of all ranks to the bins that all of them use.
#pragma once

#include <span>
#include <vector>

#include "base/schema.h"
#include "bins/edges.h"
#include "bins/origins.h"
#include "bins/survey.h"
#include "comm/comm.h"

namespace coppice {

// Of a feature over the training rows; estimated from the sample if it has many values.
struct FeatureProfile {
  int commonest_code = 0;      // it may be the missing code
  float commonest_value = 0;   // of those with that code
  double share_elsewhere = 0;  // of rows, with any other code
  double share_nonzero = 0;
  bool categorical = false;
};

struct BinPlan {
  std::vector<std::vector<float>> upper_edges;
  std::vector<FeatureProfile> profiles;
  std::vector<SuspectValue> suspects;  // ascending
  // With so many bins, some feature's values are too rare for the sample, and its edges come from all rows.
  // It holds for `max_bins` and more.
  BinCounts rare_value_bins;
};

// Collective. Each rank works out the edges of some features, so none gathers the whole sample. A
// category's code is its bin.
BinPlan plan_bins(Comm& comm, Survey survey, int64_t global_rows, std::span<const Categories> categories,
                  int max_bins, int threads);

}  // namespace coppice
