// A feature-major copy of as much of a slab as a small budget allows. A split reads one feature of many rows,
// and here that touches one byte or bit of each instead of a cache line.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kernels/api/backend.h"
#include "kernels/cpu/buffer.h"
#include "kernels/cpu/rows_by_slot.h"

namespace coppice {

// At most one pointer is set. Both kinds are padded to whole words of 64 rows.
struct Column {
  const uint8_t* codes = nullptr;
  const uint64_t* bits = nullptr;  // for a feature with at most two codes
};

class Columns {
 public:
  Columns(const Slab& slab, int64_t budget_bytes, int threads);

  static Column of(const Slab& slab, int32_t feature) {
    return slab.columns ? slab.columns->columns_[feature] : Column{};
  }
  // Null unless it is worth having. Those who hold it share it, and its memory is freed with the last of
  // them.
  static std::shared_ptr<const RowsBySlot> rows_by_slot(const Slab& slab);

 private:
  void fill_dense(const Slab& slab, int64_t begin, int64_t end);
  void fill_sparse(const Slab& slab, const std::vector<int32_t>& feature_of_slot, int64_t begin, int64_t end);
  uint64_t* words_of(int32_t feature) const { return words_.data() + first_word_[feature]; }

  Buffer<uint64_t> words_;
  std::vector<int64_t> first_word_;
  std::vector<Column> columns_;
  std::vector<int32_t> copied_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const RowsBySlot> rows_by_slot_;
};

// A split as one comparison: adding `shift` wraps the missing code round to zero if it goes left.
struct Cut {
  uint8_t shift = 0;
  uint8_t limit = 255;

  Cut() = default;  // everything goes left
  Cut(FeatureBins bins, int bin, bool missing_left)
      : shift(static_cast<uint8_t>(missing_left ? max_codes - bins.value_bins : 0)),
        limit(static_cast<uint8_t>(bin + shift)) {}

  bool goes_right(int code) const { return static_cast<uint8_t>(code + shift) > limit; }
  // All ones for right, and zero for left.
  int64_t right_mask(int code) const { return (int64_t{limit} - static_cast<uint8_t>(code + shift)) >> 63; }

  // The same comparison on signed bytes, which alone compare in one instruction.
  int8_t signed_shift() const { return static_cast<int8_t>(shift ^ 0x80U); }
  int8_t signed_limit() const { return static_cast<int8_t>(limit ^ 0x80U); }
};

// Any split as the set of codes that go right, the missing code among them.
struct SetCut {
  CodeSet right;

  SetCut() = default;  // everything goes left
  SetCut(FeatureBins bins, int bin, const CodeSet* right_categories, bool missing_left) {
    if (bins.categorical) {
      right = *right_categories;
    } else {
      for (int word = 0; word < CodeSet::word_count; ++word)
        right.words[word] = bits_below(bins.value_bins - 32 * word) & ~bits_below(bin + 1 - 32 * word);
    }
    if (!missing_left) right.add(bins.value_bins);
  }

  bool goes_right(int code) const { return right.has(code); }
  int64_t right_mask(int code) const { return -static_cast<int64_t>(right.has(code)); }

 private:
  static uint32_t bits_below(int count) {
    return static_cast<uint32_t>((uint64_t{1} << smaller(larger(count, 0), 32)) - 1);
  }
};

// A split of a column of bits, 64 rows at a time.
struct BitCut {
  uint64_t ones;
  uint64_t zeros;

  template <class AnyCut>
  explicit BitCut(const AnyCut& cut) : ones(cut.right_mask(1)), zeros(cut.right_mask(0)) {}

  uint64_t right_of(uint64_t bits) const { return (bits & ones) | (~bits & zeros); }
};

// Returns work(the split as a Cut or a SetCut).
template <class Work>
COPPICE_SHARED auto with_cut(const Slab& slab, const NodeSplit& split, const Work& work) {
  const FeatureBins bins = slab.features[split.feature];
  return bins.categorical ? work(SetCut(bins, 0, &split.right_categories, split.missing_left))
                          : work(Cut(bins, split.bin, split.missing_left));
}

// Returns work(a function from a row to its code), which reads `column` if that is set, and else the slab.
template <class Work>
COPPICE_SHARED auto with_codes(const Slab& slab, int32_t feature, Column column, const Work& work) {
  if (column.bits != nullptr) {
    return work(
        [bits = column.bits](uint32_t row) { return static_cast<int>((bits[row / 64] >> (row % 64)) & 1U); });
  }
  if (column.codes == nullptr && slab.sparse)
    return work([view = slab.view(), feature](int32_t row) { return view.code(row, feature); });
  const uint8_t* codes = column.codes != nullptr ? column.codes : slab.codes.data() + feature;
  const int64_t stride = column.codes != nullptr ? 1 : slab.feature_count();
  return work([codes, stride](int32_t row) { return codes[row * stride]; });
}

}  // namespace coppice
