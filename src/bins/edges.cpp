#include "bins/edges.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/api/portable.h"

namespace coppice {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

// What is still to be placed. A heavy value gets a bin of its own; the light ones share the others.
struct Budget {
  int64_t heavy_count = std::numeric_limits<int64_t>::max();  // a value with this many rows is heavy
  int64_t heavy_values = 0;
  int64_t light_rows = 0;
  int64_t bins = 0;

  int64_t light_bins() const { return bins - heavy_values; }
};

// A value is heavy if it would fill a light bin. Taking it out makes light bins smaller, so more may follow.
Budget first_budget(std::span<const int64_t> counts, int bins) {
  const int64_t rows = std::reduce(counts.begin(), counts.end());
  const int64_t largest = std::ranges::max(counts);
  Budget budget{.light_rows = rows, .bins = bins};
  while (true) {
    Budget next{
        .heavy_count = divide_up(budget.light_rows, budget.light_bins()), .light_rows = rows, .bins = bins};
    if (next.heavy_count > largest) return budget;
    for (const int64_t count : counts) {
      next.heavy_values += count >= next.heavy_count ? 1 : 0;
      next.light_rows -= count >= next.heavy_count ? count : 0;
    }
    if (next.heavy_values == budget.heavy_values) return budget;
    budget = next;
  }
}

// Whether a bin of `held` light rows ends before a value with `next` rows.
bool light_bin_ends(const Budget& budget, int64_t held, int64_t next) {
  const int64_t bins = budget.light_bins();
  if (held == budget.light_rows) return bins >= 1;
  if (bins <= 1) return false;  // the last one is kept for the last light values
  if (next < budget.heavy_count) return (2 * held + next) * bins >= 2 * budget.light_rows;
  // A few rows join the heavy value after them only where heavy values are too many to keep them all pure.
  return 4 * budget.heavy_values <= bins || 2 * held * bins >= budget.light_rows;
}

// Unsigned order of these is the order of the values.
uint32_t sort_key(float value) {
  const auto bits = bits_as<uint32_t>(value);
  return bits ^ (static_cast<uint32_t>(static_cast<int32_t>(bits) >> 31) | 0x80000000U);
}

}  // namespace

float edge_between(float low, float high) {
  if (high == infinity) return std::numeric_limits<float>::max();
  const auto middle = static_cast<float>((static_cast<double>(low) + high) / 2);
  return middle < high ? middle + 0.0F : low;
}

std::vector<float> upper_edges_of(const ValueDistribution& distribution, int max_bins) {
  const auto& [values, counts] = distribution;
  const int64_t size = std::ssize(values);
  Budget budget = size > max_bins ? first_budget(counts, max_bins) : Budget{.bins = max_bins};
  std::vector<float> edges;
  int64_t held = 0;
  for (int64_t i = 0; i + 1 < size && budget.bins > 1; ++i) {
    const bool heavy = counts[i] >= budget.heavy_count;
    const bool a_bin_for_each = size - i <= budget.bins;
    held += heavy ? 0 : counts[i];
    if (!heavy && !a_bin_for_each && !light_bin_ends(budget, held, counts[i + 1])) continue;
    edges.push_back(edge_between(values[i], values[i + 1]));
    budget.heavy_values -= heavy ? 1 : 0;
    budget.light_rows -= held;
    --budget.bins;
    held = 0;
  }
  edges.push_back(infinity);
  return edges;
}

void fence_in(float value, std::span<float> upper_edges) {
  constexpr float tiny = std::numeric_limits<float>::min();  // other programs may take a subnormal for zero
  const size_t bin = std::ranges::lower_bound(upper_edges, value) - upper_edges.begin();
  if (bin + 1 < upper_edges.size()) upper_edges[bin] = std::min(upper_edges[bin], value == 0 ? tiny : value);
  if (bin > 0)
    upper_edges[bin - 1] =
        std::max(upper_edges[bin - 1], value == 0 ? -tiny : std::nextafter(value, -infinity));
}

void radix_sort(std::vector<float>& values, std::vector<float>& scratch) {
  constexpr unsigned digit_bits = 11;
  constexpr unsigned digits = 3;
  constexpr uint32_t base = 1U << digit_bits;
  if (values.size() < base / 8) {
    std::ranges::sort(values);
    return;
  }

  const auto digit = [](float value, unsigned place) {
    return sort_key(value) >> (place * digit_bits) & (base - 1);
  };
  std::array<std::array<uint32_t, base>, digits> starts{};
  for (const float value : values) {
    for (unsigned place = 0; place < digits; ++place) ++starts[place][digit(value, place)];
  }
  scratch.resize(values.size());
  for (unsigned place = 0; place < digits; ++place) {
    std::array<uint32_t, base>& next = starts[place];
    if (next[digit(values[0], place)] == values.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const float value : values) scratch[next[digit(value, place)]++] = value;
    values.swap(scratch);
  }
}

}  // namespace coppice
