// Some of a feature's codes, such as the categories that a split sends right.
#pragma once

#include "kernels/api/slab.h"

namespace coppice {

struct CodeSet {
  static constexpr int word_count = max_codes / 32;

  uint32_t words[word_count] = {};  // NOLINT(modernize-avoid-c-arrays): std::array is for the host

  COPPICE_SHARED bool has(unsigned code) const { return ((words[code / 32] >> (code % 32)) & 1U) != 0; }
  COPPICE_SHARED void add(unsigned code) { words[code / 32] |= 1U << (code % 32); }

  bool operator==(const CodeSet&) const = default;
};

}  // namespace coppice
