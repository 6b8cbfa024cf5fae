#include "data/memory_table.h"

#include <fmt/core.h>

#include "data/bin_tables.h"
#include "source/numbers.h"

namespace coppice {
namespace {

StoredNumbers stored(std::span<const float> values, int64_t first, int64_t count) {
  return {NumberType::f32, std::as_bytes(values.subspan(first, count)).data(), sizeof(float),
          static_cast<size_t>(count)};
}

class MemorySource final : public RowSource {
 public:
  MemorySource(const RowsInMemory& rows, int64_t width) : rows_(rows), width_(width) {}

  SourceShape shape() const override {
    return {std::ssize(rows_.labels), 1, divide_up(block_values, width_)};
  }
  CellKind kind(size_t /*exact_column*/) const override { return CellKind::float32; }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    buffers.tile.resize(rows.size() * width_);
    to_features(stored(rows_.features, rows.begin * width_, rows.size() * width_), buffers.tile.data(), 1);
    sink({rows, buffers.tile.data()});
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& /*buffers*/) const override {
    return to_cells(stored(exact_column == 0 ? rows_.labels : rows_.weights, rows.begin, rows.size()));
  }

 private:
  static constexpr int64_t block_values = 1 << 15;

  RowsInMemory rows_;
  int64_t width_;
};

Table table_of(const RowsInMemory& rows, const RowsInMemory& train, int ranks) {
  const size_t width = train.labels.empty() ? 0 : train.features.size() / train.labels.size();
  if (width == 0 || rows.features.size() != rows.labels.size() * width ||
      rows.weights.size() != (train.weights.empty() ? 0 : rows.labels.size())) {
    throw std::invalid_argument("the features, labels and weights in memory do not make a table");
  }
  std::vector<std::string> names(width);
  for (size_t feature = 0; feature < width; ++feature) names[feature] = fmt::format("X_{}", feature);
  const auto open = [rows, width] { return std::make_unique<MemorySource>(rows, width); };
  return {{{"the table in memory", open()->shape(), open}},
          std::move(names),
          {CellKind::float32, CellKind::float32},
          {.ranks = ranks}};
}

}  // namespace

Dataset dataset_from_memory(Comm& comm, Task task, const RowsInMemory& train, const BinOptions& options,
                            const RowsInMemory& validation, const RowsInMemory& test) {
  DataSpec data{.label = "y"};
  if (!train.weights.empty()) data.weight = "weight";
  JobTables tables;
  const auto add = [&](InputRole role, const RowsInMemory& rows) {
    tables.push_back({role, table_of(rows, train, comm.size()), common_roles(data)});
  };
  add(InputRole::train, train);
  if (!validation.labels.empty()) add(InputRole::validation, validation);
  if (!test.labels.empty()) add(InputRole::test, test);
  Log log;
  const TaskHint hint{.task = task, .source = "the caller"};
  return bin_tables({comm, data, log, options.threads}, tables, {hint, options});
}

}  // namespace coppice
