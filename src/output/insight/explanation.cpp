#include "output/insight/explanation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "comm/bytes.h"
#include "kernels/api/random.h"
#include "model/shap.h"

namespace coppice {
namespace {

constexpr int64_t least_rows = 64;  // the explainer's block
constexpr int64_t most_rows = 2048;
constexpr size_t most_plotted_rows = 400;
constexpr size_t most_top_features = 15;
constexpr int64_t fewest_values_at_once = int64_t{1} << 18;
constexpr int64_t most_values_at_once = int64_t{1} << 22;

struct SampledRow {
  uint32_t draw = 0;
  int64_t global_row = 0;
  int label = 0;
  std::vector<uint8_t> codes;  // of the used features

  void serialize(auto& archive) { archive(draw, global_row, label, codes); }
};

using Features = std::span<const int32_t>;

// Explaining a row takes a step for each node. Training a tree takes some for each row.
int64_t sample_size(const Model& model, int64_t trained_rows) {
  int64_t nodes = std::ssize(model.schema.feature_names);  // a row's values must be fetched, too
  for (const Tree& tree : model.trees) nodes += std::ssize(tree.nodes) * tree.width;
  constexpr int64_t unnoticed_steps = 1 << 20;
  const int64_t affordable = std::max(unnoticed_steps, trained_rows * std::ssize(model.trees) / 16) / nodes;
  return std::min(trained_rows, std::clamp(affordable / least_rows * least_rows, least_rows, most_rows));
}

// The rows of lowest draw, on rank 0.
std::vector<SampledRow> gather_sample(Comm& comm, const TrainingRows& rows, std::span<const uint8_t> trained,
                                      const Model& model, Features used) {
  const int64_t trained_rows = comm.sum(std::ranges::count(trained, 1));
  const int64_t wanted = sample_size(model, trained_rows);
  const double limit = 0x1p32 * (1.25 * static_cast<double>(wanted) + least_rows) /
                       static_cast<double>(std::max<int64_t>(1, trained_rows));
  const uint64_t key = derive_key(0, Purpose::shap_sample);
  std::vector<std::tuple<uint32_t, int64_t, int32_t>> lowest;
  for_each_row(rows.slab, [&](int32_t row, int64_t global_row) {
    const uint32_t draw = row_draw(key, split_row(global_row));
    if (trained[row] != 0 && draw < limit) lowest.emplace_back(draw, global_row, row);
  });
  std::ranges::sort(lowest);
  lowest.resize(std::min<size_t>(lowest.size(), wanted));

  const SlabView slab = rows.slab.view();
  ByteWriter writer;
  std::vector<uint8_t> codes(used.size());
  for (const auto& [draw, global_row, row] : lowest) {
    for (size_t i = 0; i < used.size(); ++i) codes[i] = static_cast<uint8_t>(slab.code(row, used[i]));
    writer.put(SampledRow{
        draw, global_row,
        rows.schema.task == Task::multiclass ? static_cast<int>(rows.labels[row]) : rows.schema.main_output(),
        codes});
  }
  std::vector<Bytes> by_destination(comm.size());
  by_destination[0] = writer.take();
  std::vector<SampledRow> sample;
  for (const Bytes& part : comm.all_to_all(std::move(by_destination))) {
    for (ByteReader reader(part); !reader.done();) sample.push_back(reader.get<SampledRow>());
  }
  std::ranges::sort(sample, {}, [](const SampledRow& row) { return std::pair(row.draw, row.global_row); });
  sample.resize(std::min<size_t>(sample.size(), wanted));
  return sample;
}

// Every threshold is a bin's upper edge, so that edge goes wherever the row's own value goes.
std::vector<float> values_of(std::span<const SampledRow> sample, const TrainingRows& rows, Features used) {
  std::vector<float> values;
  values.reserve(sample.size() * used.size());
  for (const SampledRow& row : sample) {
    for (size_t column = 0; column < used.size(); ++column) {
      const FeatureBins bins = rows.slab.features[used[column]];
      const int code = row.codes[column];
      values.push_back(code == bins.value_bins ? std::numeric_limits<float>::quiet_NaN()
                       : bins.categorical      ? static_cast<float>(code)
                                               : rows.upper_edges[used[column]][code]);
    }
  }
  return values;
}

// By its rank in the sample, with ties in the middle of their run; but a feature's lowest and highest are so.
std::vector<int> levels_of(std::span<const SampledRow> sample, size_t column, FeatureBins bins) {
  std::vector<int> sorted;
  for (const SampledRow& row : sample) {
    if (row.codes[column] != bins.value_bins) sorted.push_back(row.codes[column]);
  }
  std::ranges::sort(sorted);
  std::vector<int> levels;
  for (const SampledRow& row : sample) {
    const int code = row.codes[column];
    const auto [first, end] = std::ranges::equal_range(sorted, code);
    const auto below = static_cast<double>(first - sorted.begin());
    const auto above = static_cast<double>(sorted.end() - end);
    const double share = below + above > 0 ? below / (below + above) : code > 0 ? 1 : 0;
    levels.push_back(
        bins.categorical || first == end ? -1 : static_cast<int>(std::lround(share * top_feature_level)));
  }
  return levels;
}

}  // namespace

Explanation explain(Comm& comm, int threads, const TrainingRows& rows, std::span<const uint8_t> trained,
                    const Model& model, int64_t room_bytes) {
  const ShapExplainer explainer(model, threads);
  const Features used = explainer.used_features();
  const std::vector<SampledRow> sample = gather_sample(comm, rows, trained, model, used);
  if (!comm.is_root()) return {};
  Explanation result{feature_use(model), std::vector<double>(rows.slab.features.size())};
  if (used.empty()) return result;

  // Half of the room is for the threads, and a quarter for some rows and their values.
  threads = static_cast<int>(std::clamp<int64_t>(room_bytes / 2 / explainer.bytes_per_thread(), 1, threads));
  const size_t values_at_once = std::clamp<int64_t>(room_bytes / 8 / int64_t{sizeof(float)},
                                                    fewest_values_at_once, most_values_at_once);
  const auto outputs = static_cast<size_t>(rows.outputs());
  const size_t step = std::max<size_t>(1, values_at_once / (outputs * (used.size() + 1)));
  const size_t plotted = std::min(sample.size(), most_plotted_rows);
  std::vector<float> plotted_values(used.size() * plotted);  // [column][row]
  for (size_t first = 0; first < sample.size(); first += step) {
    const auto part = std::span(sample).subspan(first, std::min(step, sample.size() - first));
    const std::vector<float> shap = explainer.values_of_used(values_of(part, rows, used), threads);
    for (size_t line = 0; line < part.size() * outputs; ++line) {
      const size_t row = first + line / outputs;
      const bool is_plotted = row < plotted && static_cast<int>(line % outputs) == sample[row].label;
      for (size_t column = 0; column < used.size(); ++column) {
        const float value = shap[line * (used.size() + 1) + column];
        result.mean_abs_shap[used[column]] += std::abs(value);
        if (is_plotted) plotted_values[column * plotted + row] = value;
      }
    }
  }
  for (double& sum : result.mean_abs_shap) sum /= static_cast<double>(std::max<size_t>(1, sample.size()));

  std::vector<size_t> top(used.size());
  std::iota(top.begin(), top.end(), 0);
  std::ranges::stable_sort(top, std::greater(),
                           [&](size_t column) { return result.mean_abs_shap[used[column]]; });
  top.resize(std::min(top.size(), most_top_features));
  for (const size_t column : top) {
    const int32_t feature = used[column];
    const auto values = std::span(plotted_values).subspan(column * plotted, plotted);
    result.top.push_back({model.schema.feature_names[feature],
                          result.uses[feature],
                          result.mean_abs_shap[feature],
                          {values.begin(), values.end()},
                          levels_of(std::span(sample).first(plotted), column, rows.slab.features[feature])});
  }
  return result;
}

}  // namespace coppice
