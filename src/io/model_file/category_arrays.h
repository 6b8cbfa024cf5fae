// The categorical features' dictionaries as flat arrays, as a model file holds them.
#pragma once

#include <span>
#include <vector>

#include "base/schema.h"

namespace coppice {

// Values lie back to back, since there may be millions, of any length and with any bytes.
struct CategoryArrays {
  // Per categorical feature. The offsets have one more entry, the total.
  std::vector<std::int32_t> feature;
  std::vector<std::uint8_t> are_text;
  std::vector<std::int32_t> code_count;
  std::vector<std::int64_t> value_offsets = {0};
  // Per value
  std::vector<std::uint8_t> code;
  std::vector<std::int64_t> text_offsets = {0};

  std::vector<std::uint8_t> text;
};

CategoryArrays flatten(std::span<const Categories> categories);

// Trusts nothing: throws InputError, which says what is wrong but not in which file.
std::vector<Categories> unflatten(const CategoryArrays& arrays, std::int64_t features);

}  // namespace coppice
