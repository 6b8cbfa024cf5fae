// The first pass over a rank's rows: what values each feature has.
#pragma once

#include <span>
#include <vector>

#include "data/share.h"

namespace coppice {

struct ValueCount {
  float value = 0;
  int64_t count = 0;
};

// Zeros are in neither list: they are the rows that are left over. So mostly-zero data costs little.
struct FeatureSurvey {
  bool many_values = false;                // more than there are bins; `counts` is then incomplete
  std::vector<ValueCount> counts;          // of all rows, missing ones too, in any order; a value may recur
  std::vector<std::vector<float>> sample;  // the values of the sampled rows, in any order and any pieces
};

struct Survey {
  std::vector<FeatureSurvey> features;
  int64_t sampled_rows = 0;
};

// The sample that gives quantiles has about this many rows.
int64_t edge_sample_rows(int64_t feature_count);
bool is_in_edge_sample(int64_t global_row, int64_t global_rows, int64_t feature_count);

// Both set has_missing[feature] to 1 where they meet a missing value, and throw InputError on this rank.
Survey survey_rows(const Share& share, int max_bins, int threads, std::span<int64_t> has_missing);
void find_missing(const Share& share, int threads, std::span<int64_t> has_missing);

}  // namespace coppice
