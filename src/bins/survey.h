// What values each feature has among the rows that a rank reads.
#pragma once

#include <memory>
#include <vector>

#include "io/source/row_source.h"

namespace coppice {

struct ValueCount {
  float value = 0;
  int64_t count = 0;
};

// Zeros are in neither list: they are the rows that are left over. So mostly-zero data costs little.
struct FeatureSurvey {
  bool many_values = false;  // more than there are bins, and the sample has enough; `counts` mean nothing
  int thinning = 0;          // `counts` are complete for the values that outlast it
  std::vector<ValueCount> counts;          // of all rows, missing ones too, in any order; a value may recur
  std::vector<std::vector<float>> sample;  // the values of the sampled rows, in any order and any pieces

  void serialize(auto& archive) { archive(many_values, thinning, counts, sample); }
};

// A sample with so many distinct values of a feature fills more than half of any number of bins.
inline constexpr int64_t enough_sampled_values = 128;

// Until the sample has enough, a feature's values are counted too, but no more than so many: each thinning
// leaves half of them. They go by a hash of the value, so the order of the rows does not matter.
inline constexpr size_t most_counted_values = 255;
bool outlasts(float value, int thinning);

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
