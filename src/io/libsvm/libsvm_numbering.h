// Tells whether later LIBSVM rows count their indices from where the training rows did.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/input_record.h"

namespace coppice {

// How many rows have each of the first so many indices is kept.
inline constexpr std::size_t counted_indices = 1024;

struct LibsvmIndices {
  std::int64_t rows = 0;
  std::int64_t count = 0;                   // one more than the largest
  std::span<const std::int64_t> rows_with;  // by index
};

TextRecord record_of(const LibsvmIndices& indices);

// Throws InputError. `input` is for the message.
void check_numbering(const LibsvmIndices& indices, const TextRecord& trained, const std::string& input);

}  // namespace coppice
