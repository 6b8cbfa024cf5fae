// The counts and label means that a model looks up for a row's categories. They are its last features.
#pragma once

#include <cstdint>
#include <vector>

namespace coppice {

// One categorical feature or a pair, by their places in Schema::categories.
struct CategoryPair {
  std::int32_t first = 0;
  std::int32_t second = -1;  // none
};

struct StatisticTable {
  CategoryPair of;
  std::vector<std::int64_t> keys;  // ascending
  std::vector<float> values;       // [key, and last any other][the count, then the means]
};

struct CategoryStatistics {
  std::int32_t width = 1;  // of a table's values
  std::vector<StatisticTable> tables;

  std::int64_t features() const { return width * std::ssize(tables); }
};

// From the numbers that TileForm::numbered gives. Missing is a value like any other.
inline std::int64_t statistic_key(float first, float second = 0) {
  const auto id_of = [](float number) {
    return number == number ? static_cast<std::int64_t>(number) + 1 : 0;
  };
  return id_of(second) << 25U | id_of(first);
}

}  // namespace coppice
