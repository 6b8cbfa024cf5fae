// One rank's rows, binned: the only copy of the features that training sees.
#pragma once

#include <memory>
#include <vector>

#include "kernels/api/portable.h"

namespace coppice {

inline constexpr int max_codes = 256;  // a feature's value bins and its missing code

// A feature's codes and their places (slots) in a histogram. Codes below `value_bins` are values in
// ascending order; the code `value_bins` means missing. All ranks hold the same table.
struct FeatureBins {
  int32_t offset = 0;        // its first slot in a histogram of every feature
  int16_t value_bins = 1;    // 1 to 255
  int16_t absent_code = -1;  // sparse slabs: the code that is not stored and has no slot; dense: -1
  bool has_missing = false;  // whether any row of any rank has the missing code
  bool categorical = false;  // its value codes have no order

  COPPICE_SHARED int codes() const { return value_bins + (has_missing ? 1 : 0); }
  COPPICE_SHARED int slots() const { return codes() - (absent_code >= 0 ? 1 : 0); }
  // Slots here count from the feature's first.
  COPPICE_SHARED int slot_of(int code) const {
    return code - (absent_code >= 0 && code > absent_code ? 1 : 0);
  }
  COPPICE_SHARED int code_of(int slot) const {
    return slot + (absent_code >= 0 && slot >= absent_code ? 1 : 0);
  }
};

// Local rows [local_begin, local_begin + rows) are the global rows from `global_begin` on.
struct RowRun {
  int64_t global_begin = 0;
  int32_t local_begin = 0;
  int32_t rows = 0;
};

// A slab's arrays, in host or device memory.
struct SlabView {
  int32_t rows = 0;
  int32_t feature_count = 0;
  int32_t slots = 0;
  bool sparse = false;
  const FeatureBins* features = nullptr;
  const uint8_t* codes = nullptr;
  const int64_t* row_starts = nullptr;
  const uint16_t* short_slots = nullptr;
  const uint32_t* long_slots = nullptr;
  // For `code` alone, which may read a dense slab that is stored by columns.
  int64_t row_stride = feature_count;
  int64_t feature_stride = 1;

  COPPICE_SHARED bool has_short_slots() const { return slots <= 1 << 16; }

  COPPICE_SHARED int32_t slot_at(int64_t position) const {
    return has_short_slots() ? short_slots[position] : static_cast<int32_t>(long_slots[position]);
  }

  COPPICE_SHARED int code(int32_t row, int32_t feature) const {
    if (!sparse) return codes[row * row_stride + feature * feature_stride];
    const FeatureBins bins = features[feature];
    const int64_t end = row_starts[row + 1];
    int64_t low = row_starts[row];
    for (int64_t high = end; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (slot_at(middle) < bins.offset) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low == end || slot_at(low) >= bins.offset + bins.slots()) return bins.absent_code;
    return bins.code_of(slot_at(low) - bins.offset);
  }
};

class Columns;  // a device's own feature-major copy

struct Slab {
  int32_t rows = 0;
  std::vector<FeatureBins> features;
  std::vector<RowRun> runs;  // they cover the rows, in local order

  bool sparse = false;         // the same on all ranks
  std::vector<uint8_t> codes;  // dense: [row][feature]
  // Sparse: row r stores the ascending slots [row_starts[r], row_starts[r + 1]), in 16 bits if they fit.
  std::vector<int64_t> row_starts;
  std::vector<uint16_t> short_slots;
  std::vector<uint32_t> long_slots;

  std::shared_ptr<const Columns> columns;  // set by Device::prepare, where it pays

  int32_t feature_count() const { return static_cast<int32_t>(features.size()); }
  int32_t slots() const { return features.empty() ? 0 : features.back().offset + features.back().slots(); }

  SlabView view() const {
    return {rows,
            feature_count(),
            slots(),
            sparse,
            features.data(),
            codes.data(),
            row_starts.data(),
            short_slots.data(),
            long_slots.data()};
  }
};

}  // namespace coppice
