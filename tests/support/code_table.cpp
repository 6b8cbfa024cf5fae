#include "tests/support/code_table.h"

#include <algorithm>
#include <random>

namespace coppice::fixtures {

CodeTable::CodeTable(const TableShape& shape) : rows(shape.rows) {
  std::mt19937_64 random(shape.seed);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  int32_t offset = 0;
  for (int32_t feature = 0; feature < shape.features; ++feature) {
    const bool missing = shape.missing && feature % 3 == 1 && feature != 1;
    const int bins = feature == 0 ? shape.most_bins : feature == 1 ? 1 : 2 + below(shape.most_bins - 1);
    features.push_back({offset, static_cast<int16_t>(feature == 4 && missing ? 1 : bins), -1, missing,
                        shape.categorical && feature % 3 != 2});
    offset += features.back().slots();
    usual_codes.push_back(static_cast<int16_t>(below(features.back().codes())));
  }
  for (int32_t row = 0; row < rows; ++row) {
    for (int32_t feature = 0; feature < shape.features; ++feature) {
      const FeatureBins bins = features[feature];
      int code = below(1000) < 1000 * shape.usual_share ? usual_codes[feature] : below(bins.codes());
      if (bins.has_missing && (feature == 4 || below(8) == 0)) code = bins.value_bins;
      codes.push_back(static_cast<uint8_t>(code));
    }
  }
}

Slab CodeTable::slab(std::vector<RowRun> runs, bool sparse) const {
  Slab slab{.features = features, .runs = std::move(runs), .sparse = sparse};
  if (sparse) {
    slab.row_starts = {0};
    for (int32_t feature = 0, offset = 0; feature < slab.feature_count(); ++feature) {
      slab.features[feature].offset = offset;
      slab.features[feature].absent_code = usual_codes[feature];
      offset += slab.features[feature].slots();
    }
  }
  std::vector<uint32_t> slots;
  for (RowRun& run : slab.runs) {
    run.local_begin = slab.rows;
    slab.rows += run.rows;
    for (int64_t row = run.global_begin; row < run.global_begin + run.rows; ++row) {
      for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
        const FeatureBins bins = slab.features[feature];
        if (!sparse) slab.codes.push_back(static_cast<uint8_t>(code(row, feature)));
        if (sparse && code(row, feature) != bins.absent_code)
          slots.push_back(bins.offset + bins.slot_of(code(row, feature)));
      }
      if (sparse) slab.row_starts.push_back(std::ssize(slots));
    }
  }
  if (slab.view().has_short_slots()) {
    slab.short_slots.assign(slots.begin(), slots.end());
  } else {
    slab.long_slots = slots;
  }
  return slab;
}

std::vector<RowRun> CodeTable::share(int rank, int ranks) const {
  const int32_t length = std::max(1, rows / 11);
  std::vector<RowRun> runs;
  for (int32_t begin = 0, turn = 0; begin < rows; begin += length, ++turn) {
    const int owner = turn % ranks == 1 && ranks > 2 ? 0 : turn % ranks;
    if (owner == rank) runs.push_back({begin, 0, std::min(length, rows - begin)});
  }
  return runs;
}

}  // namespace coppice::fixtures
