// The loops that touch every value of a table, vectorised for the CPU that they run on.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "io/source/row_source.h"
#include "kernels/api/slab.h"

namespace coppice {

// The edges of all features, laid out so that a value's code takes one or two comparisons with 16 edges.
struct EdgeTable {
  static constexpr int fan_out = 16;

  // One cache line, padded with +infinity.
  struct alignas(64) Group {
    std::array<float, fan_out> edges;
  };

  struct Feature {
    int64_t first_group = 0;
    // If so, the first group holds the last edge of each of the others.
    bool two_levels = false;
    uint8_t missing_code = 0;
  };

  EdgeTable(std::span<const std::vector<float>> upper_edges, std::span<const FeatureBins> bins);

  std::vector<Group> groups;
  std::vector<Feature> features;
};

// Writes a dense tile's codes, [row][feature].
void bin_tile(const EdgeTable& table, const Tile& tile, uint8_t* codes);

// Writes the code of each value, which is one of the feature beside it.
void bin_entries(const EdgeTable& table, std::span<const int32_t> features, const float* values,
                 uint8_t* codes);

// Finds the values of a row that are not their feature's usual one.
struct UnusualValues {
  explicit UnusualValues(size_t feature_count)
      : usual_bits(feature_count), watched(feature_count, ~0U), found(feature_count) {}

  std::span<const int32_t> find(const float* row);  // ascending features, valid until the next call

  std::vector<uint32_t> usual_bits;
  std::vector<uint32_t> watched;  // all ones, or zero for a feature to pass over
  std::vector<int32_t> found;
};

// Makes a feature's flag non-zero if the tile has a missing value for it.
void flag_missing(const Tile& tile, std::span<uint32_t> flags);

// The sum of a hash of each row and its number, so it is the same for any tiles, dense or sparse. `factors`
// has an odd number for each feature.
uint64_t hash_rows(const Tile& tile, std::span<const uint32_t> factors, uint64_t key);

}  // namespace coppice
