#include "kernels/cpu/columns.h"

#include <algorithm>
#include <numeric>

#include "kernels/api/parallel.h"
#include "kernels/cpu/marks.h"

namespace coppice {
namespace {

constexpr int64_t block_rows = int64_t{16} * word_rows;

bool fits_a_bit(FeatureBins bins) { return bins.codes() <= 2; }

std::vector<int32_t> features_by_slot(const Slab& slab) {
  std::vector<int32_t> feature_of_slot(slab.slots());
  for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
    const FeatureBins bins = slab.features[feature];
    std::fill_n(feature_of_slot.begin() + bins.offset, bins.slots(), feature);
  }
  return feature_of_slot;
}

// Trees mostly split on the features that most rows store, so those are copied first.
std::vector<int32_t> features_by_use(const Slab& slab, const std::vector<int32_t>& feature_of_slot) {
  std::vector<int32_t> order(slab.feature_count());
  std::iota(order.begin(), order.end(), 0);
  if (!slab.sparse || slab.rows == 0) return order;
  constexpr int64_t most_sampled = int64_t{1} << 20;
  const SlabView view = slab.view();
  std::vector<int64_t> stored(order.size());
  for (int64_t at = 0; at < std::min(slab.row_starts[slab.rows], most_sampled); ++at) {
    ++stored[feature_of_slot[view.slot_at(at)]];
  }
  std::stable_sort(order.begin(), order.end(), [&](int32_t a, int32_t b) { return stored[a] > stored[b]; });
  return order;
}

}  // namespace

Columns::Columns(const Slab& slab, int64_t budget_bytes, int threads)
    : first_word_(slab.feature_count()), columns_(slab.feature_count()) {
  const std::vector<int32_t> feature_of_slot = slab.sparse ? features_by_slot(slab) : std::vector<int32_t>();
  const int64_t bit_words = divide_up<int64_t>(slab.rows, word_rows);
  int64_t words = 0;
  for (const int32_t feature : features_by_use(slab, feature_of_slot)) {
    const FeatureBins bins = slab.features[feature];
    const int64_t more = fits_a_bit(bins) ? bit_words : 8 * bit_words;
    if (bins.codes() == 1 || (words + more) * 8 > budget_bytes) continue;
    copied_.push_back(feature);
    first_word_[feature] = words;
    words += more;
  }
  words_.reserve(words);
  for (const int32_t feature : copied_) {
    if (fits_a_bit(slab.features[feature])) {
      columns_[feature].bits = words_of(feature);
    } else {
      columns_[feature].codes = reinterpret_cast<const uint8_t*>(words_of(feature));
    }
  }
  parallel_blocks(threads, slab.rows, block_rows, [&](int64_t begin, int64_t end, int) {
    if (slab.sparse) {
      fill_sparse(slab, feature_of_slot, begin, end);
    } else {
      fill_dense(slab, begin, end);
    }
  });
}

std::shared_ptr<const RowsBySlot> Columns::rows_by_slot(const Slab& slab) {
  if (!slab.columns || !slab.sparse ||
      rows_by_slot_bytes(slab.rows, slab.slots(), std::ssize(slab.short_slots)) == 0)
    return nullptr;
  const std::scoped_lock lock(slab.columns->mutex_);
  std::shared_ptr<const RowsBySlot> shared = slab.columns->rows_by_slot_.lock();
  if (!shared) slab.columns->rows_by_slot_ = shared = std::make_shared<const RowsBySlot>(slab.rows);
  return shared;
}

void Columns::fill_dense(const Slab& slab, int64_t begin, int64_t end) {
  const int64_t stride = slab.feature_count();
  for (const int32_t feature : copied_) {
    const uint8_t* from = slab.codes.data() + feature;
    uint64_t* words = words_of(feature);
    if (columns_[feature].codes != nullptr) {
      auto* codes = reinterpret_cast<uint8_t*>(words);
      for (int64_t row = begin; row < end; ++row) codes[row] = from[row * stride];
      std::fill(codes + end, codes + divide_up<int64_t>(end, word_rows) * word_rows, 0);
      continue;
    }
    for (int64_t first = begin; first < end; first += word_rows) {
      uint64_t word = 0;
      for (int64_t row = first; row < std::min(end, first + word_rows); ++row) {
        word |= uint64_t{from[row * stride]} << (row - first);
      }
      words[first / word_rows] = word;
    }
  }
}

void Columns::fill_sparse(const Slab& slab, const std::vector<int32_t>& feature_of_slot, int64_t begin,
                          int64_t end) {
  const int64_t first = begin / word_rows;
  const int64_t last = divide_up<int64_t>(end, word_rows);
  for (const int32_t feature : copied_) {
    const auto absent = static_cast<uint64_t>(slab.features[feature].absent_code);
    uint64_t* words = words_of(feature);
    if (columns_[feature].bits != nullptr) {
      std::fill(words + first, words + last, 0 - absent);
    } else {
      std::fill(words + 8 * first, words + 8 * last, absent * 0x0101010101010101ULL);
    }
  }
  const SlabView view = slab.view();
  for (int64_t row = begin; row < end; ++row) {
    for (int64_t at = view.row_starts[row]; at < view.row_starts[row + 1]; ++at) {
      const int32_t slot = view.slot_at(at);
      const int32_t feature = feature_of_slot[slot];
      if (columns_[feature].bits != nullptr) {
        words_of(feature)[row / word_rows] ^= uint64_t{1} << (row % word_rows);
      } else if (columns_[feature].codes != nullptr) {
        const FeatureBins bins = view.features[feature];
        reinterpret_cast<uint8_t*>(words_of(feature))[row] =
            static_cast<uint8_t>(bins.code_of(slot - bins.offset));
      }
    }
  }
}

}  // namespace coppice
