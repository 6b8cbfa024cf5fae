#include "io/model_file/tuned_parts.h"

#include <algorithm>

#include "io/model_file/array_checks.h"

namespace coppice {
namespace {

void write_statistics(const hdf5::Handle& group, const CategoryStatistics& statistics, int threads) {
  std::vector<int32_t> pairs;  // a lone feature is paired with itself
  std::vector<int64_t> offsets = {0};
  std::vector<int64_t> keys;
  std::vector<float> values;
  for (const StatisticTable& table : statistics.tables) {
    pairs.insert(pairs.end(), {table.of.first, table.of.second < 0 ? table.of.first : table.of.second});
    keys.insert(keys.end(), table.keys.begin(), table.keys.end());
    values.insert(values.end(), table.values.begin(), table.values.end());
    offsets.push_back(std::ssize(keys));
  }
  hdf5::write_attribute<int32_t>(group, "width", statistics.width);
  checked_hdf5::write_array(group, "pairs", pairs, 1);
  checked_hdf5::write_array(group, "key_offsets", offsets, 1);
  checked_hdf5::write_array(group, "keys", keys, threads);
  checked_hdf5::write_array(group, "values", values, threads);
}

CategoryStatistics read_statistics(const hdf5::Handle& group, const Schema& schema) {
  const auto pairs = checked_hdf5::read_array<int32_t>(group, "pairs");
  const auto offsets = checked_hdf5::read_array<int64_t>(group, "key_offsets");
  const auto keys = checked_hdf5::read_array<int64_t>(group, "keys");
  const auto values = checked_hdf5::read_array<float>(group, "values");
  CategoryStatistics statistics{hdf5::read_attribute<int32_t>(group, "width")};
  const int64_t width = statistics.width;
  const int64_t tables = std::ssize(pairs) / 2;
  const int64_t inputs = std::ssize(schema.feature_names) - tables * width;
  const auto is_known = [&](int32_t of) { return of >= 0 && of < std::ssize(schema.categories); };
  if (width < 1 || schema.categories.empty() || schema.categories.back().feature >= inputs ||
      !std::ranges::all_of(pairs, is_known))
    throw InputError("its statistics do not fit its features");
  check_array_offsets("statistics/key_offsets", offsets, tables, std::ssize(keys));
  check_array_length("statistics/values", std::ssize(values), (std::ssize(keys) + tables) * width);
  for (int64_t table = 0; table < tables; ++table) {
    const int32_t first = pairs[2 * table];
    statistics.tables.push_back({{first, pairs[2 * table + 1] == first ? -1 : pairs[2 * table + 1]},
                                 {keys.begin() + offsets[table], keys.begin() + offsets[table + 1]},
                                 {values.begin() + (offsets[table] + table) * width,
                                  values.begin() + (offsets[table + 1] + table + 1) * width}});
  }
  return statistics;
}

}  // namespace

void write_tuned_parts(const hdf5::Handle& file, const Model& model, int threads) {
  if (model.schema.statistics)
    write_statistics(hdf5::create_group(file, "statistics"), *model.schema.statistics, threads);
  if (!model.calibration) return;
  const hdf5::Handle group = hdf5::create_group(file, "calibration");
  hdf5::write_attribute(group, "slope", model.calibration->slope);
  hdf5::write_attribute(group, "shift", model.calibration->shift);
  checked_hdf5::write_array(group, "scores", model.calibration->scores, 1);
  checked_hdf5::write_array(group, "probabilities", model.calibration->probabilities, 1);
}

void read_tuned_parts(const hdf5::Handle& file, Model& model) {
  if (hdf5::has_child(file, "statistics"))
    model.schema.statistics = std::make_shared<const CategoryStatistics>(
        read_statistics(hdf5::open_group(file, "statistics"), model.schema));
  if (!hdf5::has_child(file, "calibration")) return;
  const hdf5::Handle group = hdf5::open_group(file, "calibration");
  const Calibration calibration{hdf5::read_attribute<double>(group, "slope"),
                                hdf5::read_attribute<double>(group, "shift"),
                                checked_hdf5::read_array<double>(group, "scores"),
                                checked_hdf5::read_array<double>(group, "probabilities")};
  check_array_length("calibration/probabilities", std::ssize(calibration.probabilities),
                     std::ssize(calibration.scores));
  if (model.schema.task != Task::binary) throw InputError("it has a calibration, but is not binary");
  model.calibration = std::make_shared<const Calibration>(calibration);
}

}  // namespace coppice
