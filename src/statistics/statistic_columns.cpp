#include "statistics/statistic_columns.h"

#include <algorithm>
#include <numeric>

namespace coppice {

StatisticColumns::StatisticColumns(const Schema& schema, int64_t train_rows, StatisticsLevel level) {
  constexpr int most_classes = 31;
  constexpr int64_t most_features = 256;
  constexpr size_t most_paired = 10;
  constexpr int64_t most_pair_keys = int64_t{1} << 22;
  if (level == StatisticsLevel::none) return;
  const int means = schema.task == Task::multiclass ? schema.outputs() : 1;
  width = 1 + (means <= most_classes ? means : 0);

  // Trees can tell the values of a small dictionary apart by themselves, so the large ones come first.
  const auto values_of = [&](int32_t index) { return std::ssize(schema.categories[index].values) + 1; };
  std::vector<int32_t> order(schema.categories.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), values_of);
  const auto add = [&](CategoryPair pair, int64_t keys) {
    if (features() + width > most_features) return;
    pairs.push_back(pair);
    most_keys += std::min(keys, train_rows);
  };
  for (const int32_t index : order) add({index}, values_of(index));

  const int64_t limit = most_keys + most_pair_keys;
  for (size_t b = 1; level == StatisticsLevel::pairs && b < std::min(order.size(), most_paired); ++b) {
    for (size_t a = 0; a < b; ++a) {
      const int64_t keys = values_of(order[a]) * values_of(order[b]);
      if (most_keys + std::min(keys, train_rows) <= limit) add({order[a], order[b]}, keys);
    }
  }
}

Slab StatisticColumns::layout_after(const Slab& inputs) const {
  Slab layout{.features = inputs.features, .sparse = inputs.sparse};
  for (int64_t feature = 0; feature < features(); ++feature) {
    layout.features.push_back({.offset = layout.slots(),
                               .value_bins = statistic_bins,
                               .absent_code = static_cast<int16_t>(layout.sparse ? 0 : -1)});
  }
  return layout;
}

}  // namespace coppice
