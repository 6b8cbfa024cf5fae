#include "dataset/row_coder.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace coppice {
namespace {

template <class Slot>
std::vector<uint8_t> bytes_as(std::span<const uint32_t> slots) {
  std::vector<uint8_t> bytes(slots.size() * sizeof(Slot));
  uint8_t* out = bytes.data();
  for (const uint32_t wide : slots) {
    const auto slot = static_cast<Slot>(wide);
    std::memcpy(out, &slot, sizeof slot);
    out += sizeof slot;
  }
  return bytes;
}

}  // namespace

size_t bytes_per_entry(const Slab& layout) {
  if (!layout.sparse) return sizeof(uint8_t);
  return layout.view().has_short_slots() ? sizeof(uint16_t) : sizeof(uint32_t);
}

CodedRows slice_of(const CodedRows& rows, int64_t first, int64_t count, const Slab& layout) {
  const auto start_of = [&](int64_t row) {
    const int64_t entries =
        layout.sparse ? std::accumulate(rows.lengths.begin(), rows.lengths.begin() + row, int64_t{0})
                      : row * layout.feature_count();
    return rows.bytes.begin() + entries * static_cast<int64_t>(bytes_per_entry(layout));
  };
  CodedRows slice{{start_of(first), start_of(first + count)}};
  if (layout.sparse) slice.lengths.assign(rows.lengths.begin() + first, rows.lengths.begin() + first + count);
  return slice;
}

RowCoder::RowCoder(const BinPlan& plan, const EdgeTable& edges, const Slab& layout)
    : edges_(edges),
      layout_(layout),
      zero_codes_(layout.features.size()),
      unusual_(layout.features.size()),
      values_(layout.features.size()),
      codes_(layout.features.size()) {
  bin_tile(edges, {{0, 1}, values_.data()}, zero_codes_.data());
  for (int32_t feature = 0; layout.sparse && feature < layout.feature_count(); ++feature) {
    unusual_.usual_bits[feature] = bits_as<uint32_t>(plan.profiles[feature].commonest_value);
    if (zero_codes_[feature] != layout.features[feature].absent_code) stored_zeros_.push_back(feature);
  }
}

CodedRows RowCoder::code(const Table& table, RowRange rows, ReadBuffers& buffers) {
  const int64_t width = layout_.feature_count();
  CodedRows coded;
  const auto to_codes = [&](const Tile& tile) {
    uint8_t* codes = coded.bytes.data() + (tile.rows.begin - rows.begin) * width;
    if (tile.is_sparse()) {
      bin_sparse_tile(tile, codes);
    } else {
      bin_tile(edges_, tile, codes);
    }
  };
  const auto to_slots = [&](const Tile& tile) {
    for (int64_t row = 0; row < tile.rows.size(); ++row) {
      const size_t before = slots_.size();
      if (tile.is_sparse()) {
        list_sparse_row(tile, row);
      } else {
        list_dense_row(tile.values + row * width);
      }
      coded.lengths.push_back(static_cast<int32_t>(slots_.size() - before));
    }
  };
  if (layout_.sparse) {
    coded.lengths.reserve(rows.size());
    table.stream_features(rows, buffers, to_slots, TileForm::as_stored);
    coded.bytes = take_slots();
  } else {
    coded.bytes.resize(rows.size() * width);
    table.stream_features(rows, buffers, to_codes, TileForm::as_stored);
  }
  return coded;
}

std::span<const int32_t> RowCoder::bin_row_entries(const Tile& tile, int64_t row) {
  const int64_t first = tile.row_starts[row];
  const std::span features(tile.features + first, tile.features + tile.row_starts[row + 1]);
  bin_entries(edges_, features, tile.values + first, codes_.data());
  return features;
}

void RowCoder::bin_sparse_tile(const Tile& tile, uint8_t* codes) {
  for (int64_t row = 0; row < tile.rows.size(); ++row, codes += zero_codes_.size()) {
    std::ranges::copy(zero_codes_, codes);
    const std::span<const int32_t> features = bin_row_entries(tile, row);
    for (size_t i = 0; i < features.size(); ++i) codes[features[i]] = codes_[i];
  }
}

void RowCoder::list_dense_row(const float* row) {
  const std::span<const int32_t> features = unusual_.find(row);
  for (size_t i = 0; i < features.size(); ++i) values_[i] = row[features[i]];
  bin_entries(edges_, features, values_.data(), codes_.data());
  for (size_t i = 0; i < features.size(); ++i) store(features[i], codes_[i]);
}

void RowCoder::list_sparse_row(const Tile& tile, int64_t row) {
  const std::span<const int32_t> features = bin_row_entries(tile, row);
  auto zero = stored_zeros_.begin();
  for (size_t i = 0; i < features.size(); ++i) {
    for (; zero != stored_zeros_.end() && *zero <= features[i]; ++zero) {
      if (*zero < features[i]) store(*zero, zero_codes_[*zero]);
    }
    store(features[i], codes_[i]);
  }
  for (; zero != stored_zeros_.end(); ++zero) store(*zero, zero_codes_[*zero]);
}

inline void RowCoder::store(int32_t feature, uint8_t code) {
  const FeatureBins bins = layout_.features[feature];
  if (code != bins.absent_code) slots_.push_back(static_cast<uint32_t>(bins.offset + bins.slot_of(code)));
}

std::vector<uint8_t> RowCoder::take_slots() {
  std::vector<uint8_t> bytes =
      layout_.view().has_short_slots() ? bytes_as<uint16_t>(slots_) : bytes_as<uint32_t>(slots_);
  slots_.clear();
  return bytes;
}

}  // namespace coppice
