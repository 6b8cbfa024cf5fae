#include "bins/tile_loops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/api/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bins/tile_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Group = EdgeTable::Group;
constexpr size_t fan_out = EdgeTable::fan_out;

// Comparing with all 16 needs no gathers and no branches, unlike a binary search.
HWY_INLINE size_t edges_below(const Group& group, float value) {
  const hn::CappedTag<float, fan_out> floats;
  const auto wanted = hn::Set(floats, value);
  size_t count = 0;
  for (size_t i = 0; i < fan_out; i += hn::Lanes(floats)) {
    count += hn::CountTrue(floats, hn::Lt(hn::Load(floats, group.edges.data() + i), wanted));
  }
  return count;
}

template <bool TwoLevels>
HWY_INLINE uint8_t code_of(const Group* HWY_RESTRICT groups, uint8_t missing_code, float value) {
  size_t code = edges_below(groups[0], value);
  if constexpr (TwoLevels) code = code * fan_out + edges_below(groups[code + 1], value);
  // No edge is below NaN, so its code so far is 0.
  return static_cast<uint8_t>(code | (value == value ? 0U : missing_code));
}

template <bool TwoLevels>
HWY_INLINE void bin_down(const Group* HWY_RESTRICT groups, uint8_t missing_code,
                         const float* HWY_RESTRICT values, size_t end, size_t step,
                         uint8_t* HWY_RESTRICT codes) {
  for (size_t i = 0; i < end; i += step) codes[i] = code_of<TwoLevels>(groups, missing_code, values[i]);
}

void bin_rows(const EdgeTable& table, const float* values, size_t rows, uint8_t* codes) {
  constexpr size_t rows_in_cache = 64;  // their values stay in the first level while the features go by
  const size_t width = table.features.size();
  for (size_t row = 0; row < rows; row += rows_in_cache) {
    const size_t end = std::min(rows_in_cache, rows - row) * width;
    for (size_t index = 0; index < width; ++index) {
      const EdgeTable::Feature feature = table.features[index];
      const Group* groups = &table.groups[feature.first_group];
      const size_t at = row * width + index;
      if (feature.two_levels) {
        bin_down<true>(groups, feature.missing_code, values + at, end, width, codes + at);
      } else {
        bin_down<false>(groups, feature.missing_code, values + at, end, width, codes + at);
      }
    }
  }
}

void bin_some(const EdgeTable& table, const float* values, const int32_t* features, size_t count,
              uint8_t* codes) {
  for (size_t i = 0; i < count; ++i) {
    const EdgeTable::Feature feature = table.features[features[i]];
    const Group* groups = &table.groups[feature.first_group];
    const float value = values[i];
    codes[i] = feature.two_levels ? code_of<true>(groups, feature.missing_code, value)
                                  : code_of<false>(groups, feature.missing_code, value);
  }
}

// A bit for each of the `count` values, at most 64, that is usual or not watched.
HWY_INLINE uint64_t usual_ones(const float* values, const uint32_t* usual, const uint32_t* watched,
                               size_t count) {
  const hn::CappedTag<uint32_t, 16> words;
  const hn::RebindToFloat<decltype(words)> floats;
  uint64_t bits = 0;
  size_t i = 0;
  for (; i + hn::Lanes(words) <= count; i += hn::Lanes(words)) {
    const auto change =
        hn::Xor(hn::BitCast(words, hn::LoadU(floats, values + i)), hn::LoadU(words, usual + i));
    std::array<uint8_t, 8> mask{};
    hn::StoreMaskBits(words, hn::Eq(hn::And(change, hn::LoadU(words, watched + i)), hn::Zero(words)),
                      mask.data());
    bits |= (uint64_t{mask[0]} | uint64_t{mask[1]} << 8U) << i;
  }
  for (; i < count; ++i) {
    bits |= static_cast<uint64_t>(((bits_as<uint32_t>(values[i]) ^ usual[i]) & watched[i]) == 0) << i;
  }
  return bits;
}

HWY_INLINE int32_t* list_ones(uint64_t bits, size_t first, int32_t* list) {
  for (; bits != 0; bits &= bits - 1) *list++ = static_cast<int32_t>(first) + std::countr_zero(bits);
  return list;
}

size_t find_unusual(const float* row, const uint32_t* usual, const uint32_t* watched, size_t width,
                    int32_t* found) {
  constexpr size_t group = 64;
  int32_t* end = found;
  size_t i = 0;
  for (; i + group <= width; i += group)
    end = list_ones(~usual_ones(row + i, usual + i, watched + i, group), i, end);
  const uint64_t rest = (uint64_t{1} << (width - i)) - 1;
  end = list_ones(rest & ~usual_ones(row + i, usual + i, watched + i, width - i), i, end);
  return static_cast<size_t>(end - found);
}

void flag_nans(const float* HWY_RESTRICT values, size_t rows, size_t width, uint32_t* HWY_RESTRICT flags) {
  uint32_t any = 0;
  for (size_t i = 0; i < rows * width; ++i) any |= values[i] == values[i] ? 0U : ~0U;
  if (any == 0) return;
  for (const float* row = values; row < values + rows * width; row += width) {
    for (size_t i = 0; i < width; ++i) flags[i] |= row[i] == row[i] ? 0U : ~0U;
  }
}

// Zeros add nothing to a row's sum, so a sparse row has the same.
uint64_t hash_tile(const Tile& tile, const uint32_t* HWY_RESTRICT factors, size_t width, uint64_t key) {
  const float* HWY_RESTRICT values = tile.values;
  uint64_t total = 0;
  for (int64_t row = 0; row < tile.rows.size(); ++row) {
    uint64_t sum = 0;
    if (tile.is_sparse()) {
      for (int64_t i = tile.row_starts[row]; i < tile.row_starts[row + 1]; ++i) {
        sum += uint64_t{bits_as<uint32_t>(values[i])} * factors[tile.features[i]];
      }
    } else {
      for (size_t i = 0; i < width; ++i)
        sum += uint64_t{bits_as<uint32_t>(values[row * width + i])} * factors[i];
    }
    total += mix64(sum ^ derive_key(key, tile.rows.begin + row));
  }
  return total;
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(bin_rows);
HWY_EXPORT(bin_some);
HWY_EXPORT(find_unusual);
HWY_EXPORT(flag_nans);
HWY_EXPORT(hash_tile);

EdgeTable::EdgeTable(std::span<const std::vector<float>> upper_edges, std::span<const FeatureBins> bins) {
  const auto add_group = [&](const std::vector<float>& edges, size_t first, size_t step) {
    for (float& edge : groups.emplace_back().edges) {
      edge = first < edges.size() ? edges[first] : std::numeric_limits<float>::infinity();
      first += step;
    }
  };
  for (size_t index = 0; index < bins.size(); ++index) {
    const std::vector<float>& edges = upper_edges[index];
    // Should a file change while it is read, codes still stay within the feature's.
    const int missing_code = bins[index].has_missing ? bins[index].value_bins : 0;
    features.push_back({std::ssize(groups), edges.size() > fan_out, static_cast<uint8_t>(missing_code)});
    if (features.back().two_levels) add_group(edges, fan_out - 1, fan_out);
    for (size_t first = 0; first < edges.size(); first += fan_out) add_group(edges, first, 1);
  }
}

void bin_tile(const EdgeTable& table, const Tile& tile, uint8_t* codes) {
  HWY_DYNAMIC_DISPATCH(bin_rows)(table, tile.values, tile.rows.size(), codes);
}

void bin_entries(const EdgeTable& table, std::span<const int32_t> features, const float* values,
                 uint8_t* codes) {
  HWY_DYNAMIC_DISPATCH(bin_some)(table, values, features.data(), features.size(), codes);
}

std::span<const int32_t> UnusualValues::find(const float* row) {
  return {found.data(), HWY_DYNAMIC_DISPATCH(find_unusual)(row, usual_bits.data(), watched.data(),
                                                           found.size(), found.data())};
}

void flag_missing(const Tile& tile, std::span<uint32_t> flags) {
  if (!tile.is_sparse()) {
    HWY_DYNAMIC_DISPATCH(flag_nans)(tile.values, tile.rows.size(), flags.size(), flags.data());
    return;
  }
  for (int64_t entry = tile.row_starts[0]; entry < tile.row_starts[tile.rows.size()]; ++entry) {
    if (std::isnan(tile.values[entry])) flags[tile.features[entry]] = 1;
  }
}

uint64_t hash_rows(const Tile& tile, std::span<const uint32_t> factors, uint64_t key) {
  return HWY_DYNAMIC_DISPATCH(hash_tile)(tile, factors.data(), factors.size(), key);
}

}  // namespace coppice
#endif
