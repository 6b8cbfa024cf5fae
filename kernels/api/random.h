// Counter-based randomness: a draw is a function of a key and an index, never of who asks or when.
#pragma once

#include "kernels/api/portable.h"

namespace coppice {

// The numbers enter keys, so they never change.
enum class Purpose : uint8_t {
  edge_sample = 1,
  median_sample = 2,
  test_rows = 3,
  fold_shuffle = 4,
  tree = 5,
  row_sample = 6,
  rounding = 7,
  tree_features = 8,
  level_features = 9,
  node_features = 10,
  root_node = 11,
  candidate = 12,
  carved_rows = 13,
  generated = 15,
  shap_sample = 16,
  label_parts = 17,
  held_out_sample = 18,
};

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014): a bijection.
COPPICE_SHARED uint64_t mix64(uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// The key of item `index` under `key`. For one key, distinct indices give distinct keys.
COPPICE_SHARED uint64_t derive_key(uint64_t key, uint64_t index) {
  return mix64(key + (index + 1) * 0x9e3779b97f4a7c15ULL);
}

COPPICE_SHARED uint64_t derive_key(uint64_t key, Purpose purpose) {
  return derive_key(mix64(key ^ 0x636f7070696365ULL), static_cast<uint64_t>(purpose));
}

// Uniform below `bound`, which is small enough (2^22) that 40 random bits leave no bias to speak of.
COPPICE_SHARED int32_t draw_below(uint64_t key, int64_t index, int64_t bound) {
  return static_cast<int32_t>(((derive_key(key, index) >> 24U) * static_cast<uint64_t>(bound)) >> 40U);
}

// 32 uniform bits for a row. It takes in all 64 bits of both arguments but multiplies in 32, which every
// vector unit does quickly.
COPPICE_SHARED uint32_t row_draw(uint64_t key, uint32_t global_row_high, uint32_t global_row_low) {
  uint32_t x = (global_row_low ^ static_cast<uint32_t>(key)) * 0x9e3779b1U;
  x = (x ^ (x >> 16U)) + static_cast<uint32_t>(key >> 32U) + global_row_high * 0x85ebca6bU;
  x *= 0x21f0aaadU;
  x = (x ^ (x >> 15U)) * 0x735a2d97U;
  return x ^ (x >> 15U);
}

// A global row as the two words that `row_draw` takes.
struct GlobalRow {
  uint32_t high;
  uint32_t low;
};

COPPICE_SHARED GlobalRow split_row(int64_t global_row) {
  return {static_cast<uint32_t>(static_cast<uint64_t>(global_row) >> 32U), static_cast<uint32_t>(global_row)};
}

COPPICE_SHARED uint32_t row_draw(uint64_t key, GlobalRow row) { return row_draw(key, row.high, row.low); }

}  // namespace coppice
