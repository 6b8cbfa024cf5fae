#include "tests/cuda/trials.h"

#include <cmath>

namespace coppice {
namespace {

class Draws {
 public:
  explicit Draws(uint64_t seed) : seed_(seed) {}

  int below(int limit) { return static_cast<int>(derive_key(seed_, count_++) % limit); }
  bool chance(double probability) { return below(1 << 20) < probability * (1 << 20); }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

enum class Oddity : uint8_t { none, constant, all_missing, copy };

Oddity oddity_of(const TableShape& shape, int32_t feature) {
  if (shape.equal_bins) return Oddity::none;
  const int kind = feature % 7;
  if (kind == 1) return Oddity::constant;
  if (kind == 2) return Oddity::all_missing;
  return kind == 5 ? Oddity::copy : Oddity::none;  // a copy ties with its original
}

std::vector<FeatureBins> draw_features(const TableShape& shape, Draws& draws) {
  std::vector<FeatureBins> features;
  int32_t offset = 0;
  for (int32_t feature = 0; feature < shape.features; ++feature) {
    const Oddity oddity = oddity_of(shape, feature);
    const bool is_widest = shape.equal_bins || feature == 0;
    FeatureBins bins{
        .value_bins = static_cast<int16_t>(is_widest ? shape.most_bins : 1 + draws.below(shape.most_bins)),
        .has_missing = oddity == Oddity::all_missing || draws.chance(0.5)};
    if (shape.sparse) bins.absent_code = static_cast<int16_t>(draws.below(bins.codes()));
    if (oddity == Oddity::copy) bins = features.back();
    bins.offset = offset;
    offset += bins.slots();
    features.push_back(bins);
  }
  return features;
}

int draw_code(const TableShape& shape, int32_t feature, const FeatureBins& bins, int previous, Draws& draws) {
  switch (oddity_of(shape, feature)) {
    case Oddity::constant:
      return bins.value_bins / 2;
    case Oddity::all_missing:
      return bins.value_bins;
    case Oddity::copy:
      return previous;
    case Oddity::none:
      break;
  }
  if (shape.sparse && !draws.chance(shape.stored_fraction)) return bins.absent_code;
  return bins.has_missing && draws.chance(0.15) ? bins.value_bins : draws.below(bins.value_bins);
}

Slab draw_slab(const TableShape& shape, Draws& draws) {
  Slab slab{.rows = shape.rows, .features = draw_features(shape, draws), .sparse = shape.sparse};
  const int32_t third = shape.rows / 3;  // the second run crosses 2^32
  slab.runs = {{5, 0, third},
               {(int64_t{1} << 32) - third / 2, third, third},
               {900000, 2 * third, shape.rows - 2 * third}};
  std::erase_if(slab.runs, [](const RowRun& run) { return run.rows == 0; });
  const bool is_short = slab.view().has_short_slots();
  if (shape.sparse) slab.row_starts = {0};
  for (int32_t row = 0; row < shape.rows; ++row) {
    int code = 0;
    for (int32_t feature = 0; feature < shape.features; ++feature) {
      const FeatureBins& bins = slab.features[feature];
      code = draw_code(shape, feature, bins, code, draws);
      if (!shape.sparse) {
        slab.codes.push_back(code);
      } else if (code != bins.absent_code && is_short) {
        slab.short_slots.push_back(bins.offset + bins.slot_of(code));
      } else if (code != bins.absent_code) {
        slab.long_slots.push_back(bins.offset + bins.slot_of(code));
      }
    }
    if (shape.sparse) slab.row_starts.push_back(std::ssize(slab.short_slots) + std::ssize(slab.long_slots));
  }
  return slab;
}

// Weights are at most 1, and targets within [-1, 1].
Trial draw_rows(const TableShape& shape, int classes) {
  Draws draws(shape.seed);
  Trial trial{.slab = draw_slab(shape, draws), .depth = 3};
  for (int32_t row = 0; row < shape.rows; ++row) {
    trial.labels.push_back(classes > 0 ? static_cast<float>(draws.below(classes))
                                       : static_cast<float>(draws.below(2001) - 1000) / 1000);
    trial.weights.push_back(static_cast<float>(draws.below(6)) / 5);
    if (shape.seed % 2 == 0) trial.tracked.push_back(trial.weights.back() > 0 || draws.chance(0.5) ? 1 : 0);
  }
  return trial;
}

}  // namespace

Trial boosting_trial(const TableShape& shape, ObjectiveId objective, bool narrow, int trees) {
  const int classes = objective == id_of<Softmax> ? 3 : 2;
  Trial trial = draw_rows(shape, objective == id_of<SquaredError> ? 0 : classes);
  trial.outputs = objective == id_of<Softmax> ? classes : 1;
  const float scale = std::ldexp(1.0F, narrow ? narrow_bits - 1 : 29);
  for (int t = 0; t < trees; ++t) {
    const uint64_t key = derive_key(shape.seed, t);
    GradientRule rows{objective, t % trial.outputs, scale, scale, key, mix64(key)};
    SplitRule split{.narrow = narrow, .value_unit = 1 / scale, .weight_unit = 1 / scale};
    if (t % 3 == 1) {
      rows.sample_limit = 0xa0000000U;
      split.lambda = 1;
      split.min_child_weight = 1;
    } else if (t % 3 == 2) {
      split.alpha = 0.3;
      split.max_delta_step = 0.4;
    }
    trial.trees.push_back({t % 2, rows, split});
  }
  return trial;
}

Trial forest_trial(const TableShape& shape, Criterion criterion, int classes, int trees) {
  Trial trial = draw_rows(shape, classes);
  trial.outputs = std::max(classes, 1);
  const bool counts_rows = classes == 0 || shape.seed % 2 == 0;
  for (int t = 0; t < trees; ++t) {
    const bool bootstrap = t % 3 != 2;
    // Without the bootstrap, sums of weights pass 2^32 for classes, and sums of targets always do.
    const double integer_weight = classes > 0 ? 0x1p29 : 0x1p10;
    const ForestRule rows{bootstrap, derive_key(shape.seed, t), bootstrap ? 2.0 : integer_weight,
                          classes > 0 ? 0 : 0.125, classes > 0 ? 1 : 0x1p29};
    const SplitRule split{.criterion = criterion,
                          .lanes = (classes > 0 ? classes : 2) + (counts_rows ? 1 : 0),
                          .counts_rows = counts_rows,
                          .min_leaf_rows = counts_rows && t % 3 == 1 ? 9 : 1};
    trial.trees.push_back({t % 2, rows, split});
  }
  return trial;
}

}  // namespace coppice
