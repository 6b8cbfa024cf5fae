#include "bins/origins.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "comm/bytes.h"
#include "io/source/numbers.h"
#include "table/conformed_source.h"
#include "table/table_pass.h"
#include "table/table_runs.h"

namespace coppice {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr float far_from_zero = 1024;
constexpr float last_consecutive_integer = 0x1p24F;
constexpr double arithmetic_noise = 0x1p-44;  // 0.1 + 0.2 is not meant to differ from 0.3

// Of the values that round to one suspect, as distances from it.
struct Extent {
  double low = unbounded;
  double high = -unbounded;

  void include(const Extent& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};

struct Probe {
  int32_t feature = 0;
  Quantity quantity = Quantity::number;
  bool is_whole = false;
  size_t first = 0;  // of its suspects
  std::vector<float> values;

  bool hides_values(float value, Extent extent) const {
    if (!(extent.low < extent.high)) return false;
    if (is_whole || quantity == Quantity::date) return true;
    // One file may have 0.1 as float32, and another as float64.
    const double as_written = parse_whole<double>(number_text(value)).value() - value;
    if (extent.low == std::min(as_written, 0.0) && extent.high == std::max(as_written, 0.0) &&
        std::abs(value) < last_consecutive_integer) {
      return false;
    }
    return extent.high - extent.low >= std::min(std::abs(value) * arithmetic_noise, 1.0);
  }
};

// Leaves out the features whose types show that float32 holds them.
std::vector<Probe> probes_for(const Reading& reading, const Table& table,
                              std::span<const SuspectValue> suspects) {
  std::vector<Probe> probes;
  std::vector<int32_t> features;
  for (size_t index = 0; index < suspects.size(); ++index) {
    const auto [feature, value] = suspects[index];
    if (features.empty() || features.back() != feature) {
      features.push_back(feature);
      probes.push_back({.feature = feature, .quantity = table.scale_of(feature).quantity, .first = index});
    }
    probes.back().values.push_back(value);
  }
  const Table cells = table.features_as_cells(reading.comm, features);
  std::vector<Probe> needed;
  for (size_t column = 0; column < probes.size(); ++column) {
    Probe& probe = probes[column];
    const CellKind kind = cells.kind(column);
    probe.is_whole = kind != CellKind::float64;
    const bool is_small = std::max(-probe.values.front(), probe.values.back()) < last_consecutive_integer;
    if (kind != CellKind::float32 && !(probe.is_whole && is_small)) needed.push_back(std::move(probe));
  }
  return needed;
}

// Collective. By suspect.
std::vector<Extent> measure_extents(const Reading& reading, const Table& table, std::span<const Probe> probes,
                                    size_t suspects) {
  std::vector<int32_t> features(probes.size());
  std::ranges::transform(probes, features.begin(), &Probe::feature);
  const Table columns = table.features_as_cells(reading.comm, features);
  std::vector<std::vector<Extent>> by_lane(reading.threads, std::vector<Extent>(suspects));
  TablePass pass{rows_read_by(columns.read_runs(), reading.comm.rank()), "checking large numbers"};
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int lane) {
    for (size_t column = 0; column < probes.size(); ++column) {
      const Probe& probe = probes[column];
      const Cells cells = columns.read_cells(column, step, buffers);
      for (size_t row = 0; row < cells.size(); ++row) {
        const auto rounded = static_cast<float>(cells.number(row));
        const auto found = std::ranges::lower_bound(probe.values, rounded);
        if (found == probe.values.end() || *found != rounded) continue;
        const double distance = distance_from(rounded, cells, row, probe.quantity);
        by_lane[lane][probe.first + (found - probe.values.begin())].include({distance, distance});
      }
    }
  };
  run_pass(reading, columns, pass);

  // Ranks take the least of the lows and of the negated highs, as integers in the order of the doubles.
  const auto in_order = [](int64_t bits) {
    return bits < 0 ? bits ^ std::numeric_limits<int64_t>::max() : bits;
  };
  std::vector<int64_t> least;
  for (size_t suspect = 0; suspect < suspects; ++suspect) {
    Extent extent;
    for (const std::vector<Extent>& lane : by_lane) extent.include(lane[suspect]);
    for (const double end : {extent.low, -extent.high})
      least.push_back(in_order(std::bit_cast<int64_t>(end)));
  }
  reading.comm.min(least);
  std::vector<Extent> extents;
  for (size_t end = 0; end < least.size(); end += 2) {
    extents.push_back(
        {std::bit_cast<double>(in_order(least[end])), -std::bit_cast<double>(in_order(least[end + 1]))});
  }
  return extents;
}

// The least value of the middle suspect among those that hide some, unless the bins would lose more there
// than they gain.
double origin_of(const Probe& probe, std::span<const Extent> extents, std::span<const float> edges) {
  std::vector<size_t> hiding;
  for (size_t index = 0; index < probe.values.size(); ++index) {
    if (probe.hides_values(probe.values[index], extents[index])) hiding.push_back(index);
  }
  if (hiding.empty()) return 0;
  const size_t middle = hiding[hiding.size() / 2];
  const double origin = probe.values[middle] + extents[middle].low;
  const auto gained = std::ranges::count_if(hiding, [&](size_t index) {
    const double offset = probe.values[index] - origin;
    return static_cast<float>(offset + extents[index].low) !=
           static_cast<float>(offset + extents[index].high);
  });
  std::set<float> shifted_edges;
  for (const float edge : edges) shifted_edges.insert(static_cast<float>(edge - origin));
  return gained > std::ssize(edges) - std::ssize(shifted_edges) ? origin : 0;
}

}  // namespace

std::vector<float> suspect_values(const ValueDistribution& distribution) {
  constexpr size_t few_values = 255;
  constexpr int64_t fewest_rows = 4;  // fewer meet by chance
  const auto& [values, counts] = distribution;
  // Integers past 64 bits cannot be read exactly.
  const auto is_huge = [](float value) { return std::isfinite(value) && std::abs(value) >= 0x1p63F; };
  if (std::ranges::any_of(values, is_huge)) return {};
  const int64_t many_rows = values.size() <= few_values
                                ? 0
                                : std::max(fewest_rows, std::reduce(counts.begin(), counts.end()) / 1024);
  std::vector<float> suspects;
  for (size_t index = 0; index < values.size(); ++index) {
    const float value = values[index];
    if (counts[index] < many_rows || value == 0 || std::isinf(value)) continue;
    const bool is_crowded =
        index + 1 < values.size() && std::nextafter(value, values[index + 1]) == values[index + 1];
    if (std::abs(value) >= far_from_zero || is_crowded || values.size() == 1) suspects.push_back(value);
  }
  return suspects;
}

std::vector<FeatureScale> scales_with_origins(const Reading& reading, const Table& table,
                                              std::span<const SuspectValue> suspects,
                                              std::span<const std::vector<float>> upper_edges) {
  const std::vector<FeatureScale>& known = table.inputs().scales;
  if (suspects.empty() || !table.is_of_files()) return known;
  const std::vector<Probe> probes = probes_for(reading, table, suspects);
  if (probes.empty()) return known;
  const std::vector<Extent> extents = measure_extents(reading, table, probes, suspects.size());

  std::map<int32_t, FeatureScale> by_feature;
  for (const FeatureScale& scale : known) by_feature[scale.feature] = scale;
  for (const Probe& probe : probes) {
    const double origin =
        origin_of(probe, std::span(extents).subspan(probe.first), upper_edges[probe.feature]);
    if (origin != 0) by_feature[probe.feature] = {probe.feature, probe.quantity, origin};
  }
  std::vector<FeatureScale> scales;
  scales.reserve(by_feature.size());
  for (const auto& [feature, scale] : by_feature) scales.push_back(scale);
  return scales;
}

}  // namespace coppice
