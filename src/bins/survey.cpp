#include "bins/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "bins/tile_loops.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

// Keyed by the global row alone, so neither ranks nor the job's seed move an edge.
class EdgeSample {
 public:
  EdgeSample(int64_t global_rows, int64_t feature_count) {
    const int64_t wanted = edge_sample_rows(feature_count);
    if (global_rows > wanted) largest_draw_ = largest_draw_ / global_rows * wanted;
  }

  bool contains(int64_t global_row) const { return derive_key(key_, global_row) <= largest_draw_; }
  bool has_all_rows() const { return largest_draw_ == std::numeric_limits<uint64_t>::max(); }

 private:
  uint64_t key_ = derive_key(0, Purpose::edge_sample);
  uint64_t largest_draw_ = std::numeric_limits<uint64_t>::max();
};

// Counts non-zero values in an open hash table that starts small, since there may be millions of features.
class Tally {
 public:
  // Returns whether the value is a new one among those that are counted.
  bool add(float value) {
    if (std::isnan(value)) {
      ++missing_;
      return false;
    }
    if (thinning_ > 0 && !outlasts(value, thinning_)) return false;
    const auto bits = bits_as<uint32_t>(value);
    Slot& slot = slot_for(bits);
    if (slot.count++ > 0) return false;
    slot.bits = bits;
    if (++size_ * max_load_divisor > slots_.size()) {
      --shift_;
      refill(2 * slots_.size());
    }
    while (size_ > most_counted_values) {
      ++thinning_;
      refill(slots_.size());
    }
    return true;
  }

  bool has_more_than(size_t values) const { return size_ > values || thinning_ > 0; }

  void append_to(FeatureSurvey& feature) const {
    std::vector<ValueCount>& counts = feature.counts;
    feature.thinning = std::max<int>(feature.thinning, thinning_);
    if (missing_ > 0) counts.push_back({std::numeric_limits<float>::quiet_NaN(), missing_});
    for (const Slot& slot : slots_) {
      if (slot.count > 0) counts.push_back({bits_as<float>(slot.bits), slot.count});
    }
  }

 private:
  static constexpr size_t max_load_divisor = 4;  // each collision is a mispredicted branch

  struct Slot {
    uint32_t bits = 0;  // those of zero mark a free slot
    uint32_t count = 0;
  };

  Slot& slot_for(uint32_t bits) {
    size_t at = bits * 0x9e3779b97f4a7c15ULL >> shift_;
    while (slots_[at].bits != bits && slots_[at].bits != 0) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void refill(size_t slots) {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots));
    size_ = 0;
    for (const Slot& slot : old) {
      if (slot.count == 0 || !outlasts(bits_as<float>(slot.bits), thinning_)) continue;
      slot_for(slot.bits) = slot;
      ++size_;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(4);
  uint32_t missing_ = 0;
  uint16_t size_ = 0;
  uint8_t shift_ = 62;  // leaves as many bits as number the slots
  uint8_t thinning_ = 0;
};

// It puts the values in another order.
bool has_enough_values(std::vector<float>& sample) {
  const auto present = std::span(
      sample.begin(), std::ranges::partition(sample, [](float value) { return !std::isnan(value); }).begin());
  std::ranges::sort(present);
  int64_t distinct = 0;
  for (size_t i = 0; i < present.size(); ++i) distinct += i == 0 || present[i] != present[i - 1] ? 1 : 0;
  return distinct >= enough_sampled_values;
}

}  // namespace

// One thread's part of the survey.
class alignas(64) SurveyTaker::Surveyor {
 public:
  Surveyor(size_t feature_count, int max_bins, EdgeSample sample)
      : max_bins_(max_bins),
        edge_sample_(sample),
        tallied_(feature_count),
        to_tally_(feature_count),
        to_sample_(feature_count),
        tallies_(feature_count),
        samples_(feature_count) {}

  void add_dense(const Tile& tile) {
    const float* row = tile.values;
    for (int64_t global_row = tile.rows.begin; global_row < tile.rows.end;
         ++global_row, row += tallies_.size()) {
      if (tallied_ > 0) {
        for (const int32_t feature : to_tally_.find(row)) tally(feature, row[feature]);
      }
      if (!edge_sample_.contains(global_row)) continue;
      ++sampled_rows_;
      for (const int32_t feature : to_sample_.find(row)) sample(feature, row[feature]);
    }
  }

  void add_sparse(const Tile& tile) {
    for (int64_t row = 0; row < tile.rows.size(); ++row) {
      const bool sampled = edge_sample_.contains(tile.rows.begin + row);
      sampled_rows_ += sampled ? 1 : 0;
      for (int64_t entry = tile.row_starts[row]; entry < tile.row_starts[row + 1]; ++entry) {
        const int32_t feature = tile.features[entry];
        const float value = tile.values[entry];
        if (value == 0) continue;
        if (to_tally_.watched[feature] != 0) tally(feature, value);
        if (sampled) sample(feature, value);
      }
    }
  }

  void move_into(Survey& survey) {
    survey.sampled_rows += sampled_rows_;
    for (size_t index = 0; index < tallies_.size(); ++index) {
      FeatureSurvey& feature = survey.features[index];
      feature.many_values = feature.many_values || to_tally_.watched[index] == 0;
      if (!feature.many_values) tallies_[index].append_to(feature);
      if (!samples_[index].empty()) feature.sample.push_back(std::move(samples_[index]));
    }
  }

 private:
  void tally(int32_t feature, float value) {
    Tally& tally = tallies_[feature];
    if (tally.add(value) && edge_sample_.has_all_rows() && tally.has_more_than(max_bins_))
      stop_tallying(feature);
  }

  // It looks at a sample each time that has doubled, so this costs little.
  void sample(int32_t feature, float value) {
    std::vector<float>& values = samples_[feature];
    values.push_back(value);
    if (std::ssize(values) < enough_sampled_values || !std::has_single_bit(values.size())) return;
    if (tallies_[feature].has_more_than(max_bins_) && has_enough_values(values)) stop_tallying(feature);
  }

  void stop_tallying(int32_t feature) {
    to_tally_.watched[feature] = 0;
    tallies_[feature] = {};
    --tallied_;
  }

  size_t max_bins_;
  EdgeSample edge_sample_;
  size_t tallied_;  // features that may yet have few values
  UnusualValues to_tally_;
  UnusualValues to_sample_;
  std::vector<Tally> tallies_;
  std::vector<std::vector<float>> samples_;
  int64_t sampled_rows_ = 0;
};

bool outlasts(float value, int thinning) {
  return std::countl_zero(mix64(bits_as<uint32_t>(value))) >= thinning;
}

int64_t edge_sample_rows(int64_t feature_count) {
  return std::clamp<int64_t>((1 << 24) / std::max<int64_t>(1, feature_count), 1 << 13, 1 << 17);
}

bool is_in_edge_sample(int64_t global_row, int64_t global_rows, int64_t feature_count) {
  return EdgeSample(global_rows, feature_count).contains(global_row);
}

SurveyTaker::SurveyTaker(int64_t feature_count, int64_t global_rows, int max_bins, int lanes)
    : feature_count_(feature_count), global_rows_(global_rows), max_bins_(max_bins), surveyors_(lanes) {}

SurveyTaker::~SurveyTaker() = default;

void SurveyTaker::add(const Tile& tile, int lane) {
  std::unique_ptr<Surveyor>& surveyor = surveyors_[lane];
  if (!surveyor) {
    surveyor =
        std::make_unique<Surveyor>(feature_count_, max_bins_, EdgeSample(global_rows_, feature_count_));
  }
  if (tile.is_sparse()) {
    surveyor->add_sparse(tile);
  } else {
    surveyor->add_dense(tile);
  }
}

Survey SurveyTaker::finish() {
  Survey survey{std::vector<FeatureSurvey>(feature_count_)};
  for (std::unique_ptr<Surveyor>& surveyor : surveyors_) {
    if (surveyor) surveyor->move_into(survey);
    surveyor.reset();
  }
  return survey;
}

}  // namespace coppice
