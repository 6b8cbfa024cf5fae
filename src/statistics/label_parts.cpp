#include "statistics/label_parts.h"

#include <algorithm>

#include "comm/select.h"
#include "ensemble/training_rows.h"
#include "kernels/api/random.h"

namespace coppice {

LabelParts::LabelParts(Comm& comm, const Dataset& data, std::span<const uint8_t> trained, bool has_groups,
                       bool is_timed, bool has_times, uint64_t key)
    : parts_(is_timed && !has_groups ? 1 : 8),
      spans_(is_timed ? 16 : 1),
      cells_(static_cast<size_t>(parts_) * spans_) {
  // Rounding keeps the order, and times that it merges share a span.
  const auto time_of = [&](int32_t row, int64_t global_row) {
    return static_cast<float>(has_times ? column_of<Role::time>(data.roles)[row]
                                        : static_cast<double>(global_row)) +
           0.0F;
  };
  std::vector<WeightedValue> times;
  for_each_row(data.slab, [&](int32_t row, int64_t global_row) {
    if (is_timed && trained[row] != 0) times.push_back({.value = time_of(row, global_row)});
  });
  std::vector<float> ends;
  for (int span = 1; span < spans_; ++span)
    ends.push_back(quantiles_of(comm, times, 1, 1.0 * span / spans_)[0]);

  for_each_row(data.slab, [&](int32_t row, int64_t global_row) {
    (trained[row] == 0 ? others_ : fitted_).push_back(row);
    if (trained[row] == 0) return;
    const int64_t span =
        is_timed ? std::ranges::lower_bound(ends, time_of(row, global_row)) - ends.begin() : 0;
    const int64_t member = has_groups ? column_of<Role::group>(data.roles)[row] : global_row;
    cells_[span * parts_ + derive_key(key, member) % parts_].push_back(row);
  });
}

}  // namespace coppice
