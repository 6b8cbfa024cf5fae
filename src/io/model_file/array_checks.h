// Checks on the arrays of a model file. They throw InputError.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/error.h"

namespace coppice {

inline void check_array_length(const char* name, std::int64_t length, std::int64_t expected) {
  if (length != expected) throw InputError("{} has {} entries instead of {}", name, length, expected);
}

inline void check_array_offsets(const char* name, const std::vector<std::int64_t>& offsets,
                                std::int64_t parts, std::int64_t total) {
  check_array_length(name, std::ssize(offsets), parts + 1);
  if (offsets.front() != 0 || offsets.back() != total || !std::ranges::is_sorted(offsets)) {
    throw InputError("{} does not rise from 0 to {}", name, total);
  }
}

}  // namespace coppice
