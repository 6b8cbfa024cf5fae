#include "io/model_file/category_arrays.h"

#include <functional>

#include "io/model_file/array_checks.h"
#include "kernels/api/slab.h"

namespace coppice {
namespace {

void check_dictionary(const Categories& categories) {
  const auto is_known = [&](uint8_t code) { return code < categories.code_count; };
  if (categories.code_count < 0 || categories.code_count >= max_codes ||
      !std::ranges::all_of(categories.codes, is_known)) {
    throw InputError("the categories of feature {} do not fit its {} codes", categories.feature,
                     categories.code_count);
  }
  if (std::ranges::adjacent_find(categories.values, std::greater_equal()) != categories.values.end())
    throw InputError("the categories of feature {} are out of order", categories.feature);
}

}  // namespace

CategoryArrays flatten(std::span<const Categories> categories) {
  CategoryArrays arrays;
  for (const Categories& one : categories) {
    arrays.feature.push_back(one.feature);
    arrays.are_text.push_back(one.are_text ? 1 : 0);
    arrays.code_count.push_back(one.code_count);
    arrays.code.insert(arrays.code.end(), one.codes.begin(), one.codes.end());
    arrays.value_offsets.push_back(std::ssize(arrays.code));
    for (const std::string& value : one.values) {
      arrays.text.insert(arrays.text.end(), value.begin(), value.end());
      arrays.text_offsets.push_back(std::ssize(arrays.text));
    }
  }
  return arrays;
}

std::vector<Categories> unflatten(const CategoryArrays& arrays, int64_t features) {
  const int64_t count = std::ssize(arrays.feature);
  check_array_length("categories/are_text", std::ssize(arrays.are_text), count);
  check_array_length("categories/code_count", std::ssize(arrays.code_count), count);
  check_array_offsets("categories/value_offsets", arrays.value_offsets, count, std::ssize(arrays.code));
  check_array_offsets("categories/text_offsets", arrays.text_offsets, std::ssize(arrays.code),
                      std::ssize(arrays.text));
  std::vector<Categories> categories(count);
  for (int64_t i = 0; i < count; ++i) {
    if (arrays.feature[i] <= (i == 0 ? -1 : arrays.feature[i - 1]) || arrays.feature[i] >= features)
      throw InputError("categories/feature does not rise within the {} features", features);
    Categories& one = categories[i];
    one = {.feature = arrays.feature[i],
           .are_text = arrays.are_text[i] != 0,
           .code_count = arrays.code_count[i]};
    for (int64_t value = arrays.value_offsets[i]; value < arrays.value_offsets[i + 1]; ++value) {
      one.codes.push_back(arrays.code[value]);
      one.values.emplace_back(arrays.text.begin() + arrays.text_offsets[value],
                              arrays.text.begin() + arrays.text_offsets[value + 1]);
    }
    check_dictionary(one);
  }
  return categories;
}

}  // namespace coppice
