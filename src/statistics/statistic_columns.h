// Which features and pairs get category statistics. It goes by the dictionaries alone, so `plan` can tell.
#pragma once

#include "base/schema.h"
#include "config/params.h"
#include "kernels/api/slab.h"

namespace coppice {

inline constexpr int statistic_bins = 64;

struct StatisticColumns {
  // Those of a lower level are the first of a higher one.
  StatisticColumns(const Schema& schema, int64_t train_rows, StatisticsLevel level);

  int64_t features() const { return width * std::ssize(pairs); }
  Slab layout_after(const Slab& inputs) const;  // with no rows

  int32_t width = 1;  // the count, and the means
  std::vector<CategoryPair> pairs;
  int64_t most_keys = 0;  // of all tables
};

}  // namespace coppice
