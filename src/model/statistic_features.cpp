#include "model/statistic_features.h"

#include <algorithm>
#include <limits>

namespace coppice {
namespace {

// Without branches, so that the searches of several rows overlap.
size_t position_of_key(std::span<const int64_t> keys, int64_t key) {
  size_t first = 0;
  for (size_t size = keys.size(); size > 1; size -= size / 2)
    first += keys[first + size / 2] <= key ? size / 2 : 0;
  return !keys.empty() && keys[first] == key ? first : keys.size();
}

}  // namespace

std::vector<float> features_from_numbered(const Schema& schema, std::span<const float> numbered) {
  const size_t inputs = schema.input_names().size();
  const size_t width = schema.feature_names.size();
  const size_t rows = numbered.size() / inputs;
  std::vector<float> features(rows * width);
  for (size_t row = 0; row < rows; ++row) {
    std::copy_n(&numbered[row * inputs], inputs, &features[row * width]);
    for (const Categories& categories : schema.categories) {
      float& cell = features[row * width + categories.feature];
      const bool is_known = cell < static_cast<float>(categories.codes.size());
      cell = is_known ? static_cast<float>(categories.codes[static_cast<size_t>(cell)])
                      : std::numeric_limits<float>::quiet_NaN();
    }
  }
  if (!schema.statistics) return features;

  const size_t each = schema.statistics->width;
  size_t column = inputs;
  for (const StatisticTable& table : schema.statistics->tables) {
    for (size_t row = 0; row < rows; ++row) {
      const auto number = [&](int32_t of) {
        return of < 0 ? 0 : numbered[row * inputs + schema.categories[of].feature];
      };
      const size_t entry =
          position_of_key(table.keys, statistic_key(number(table.of.first), number(table.of.second)));
      std::copy_n(&table.values[entry * each], each, &features[row * width + column]);
    }
    column += each;
  }
  return features;
}

}  // namespace coppice
