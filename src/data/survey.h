// What values each feature has among the rows that a rank reads.
#pragma once

#include <memory>
#include <vector>

#include "source/row_source.h"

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

class SurveyTaker {
 public:
  // The sample is drawn from `global_rows` rows. With zero, all rows are in it.
  SurveyTaker(int64_t feature_count, int64_t global_rows, int max_bins, int lanes);
  SurveyTaker(const SurveyTaker&) = delete;
  SurveyTaker& operator=(const SurveyTaker&) = delete;
  ~SurveyTaker();

  void add(const Tile& tile, int lane);  // one thread at a time for each lane
  Survey finish();

 private:
  class Surveyor;

  int64_t feature_count_;
  int64_t global_rows_;
  int max_bins_;
  std::vector<std::unique_ptr<Surveyor>> surveyors_;
};

}  // namespace coppice
