// Float32 columns, of which a few decide a balanced 0/1 label.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "generate/draws.h"
#include "generate/outputs.h"
#include "io/convert/parallel_write.h"
#include "io/write/table_writer.h"
#include "kernels/api/arithmetic.h"

namespace coppice {
namespace {

constexpr int64_t default_features = 100;
constexpr int64_t part_bytes = 46'000'000;
constexpr int64_t lane_values = 1 << 20;

class DenseRows {
 public:
  explicit DenseRows(const Generation& generation)
      : seed_(generation.seed), features_(generation.features.value_or(default_features)) {}

  int64_t features() const { return features_; }
  int64_t lane_rows() const { return divide_up(lane_values, features_); }

  std::vector<std::string> feature_names() const {
    std::vector<std::string> names(features_);
    for (int64_t feature = 0; feature < features_; ++feature) names[feature] = fmt::format("x{}", feature);
    return names;
  }

  std::vector<Cells> columns(RowRange rows) const {
    const std::vector<uint64_t> keys = keys_of(rows);
    std::vector<Cells> columns(features_,
                               {.kind = CellKind::float32, .reals = std::vector<double>(keys.size())});
    for (int64_t feature = 0; feature < features_; ++feature) {
      std::ranges::transform(keys, columns[feature].reals.begin(),
                             [&](uint64_t key) { return value(key, feature); });
    }
    Cells& labels = columns.emplace_back(Cells{.kind = CellKind::int64});
    for (const uint64_t key : keys) labels.integers.push_back(label(key));
    return columns;
  }

  std::string lines(RowRange rows) const {
    fmt::memory_buffer text;
    for (const uint64_t key : keys_of(rows)) {
      for (int64_t feature = 0; feature < features_; ++feature)
        fmt::format_to(fmt::appender(text), "{},", value(key, feature));
      fmt::format_to(fmt::appender(text), "{}\n", label(key));
    }
    return fmt::to_string(text);
  }

  void add_slices(RowRange rows, std::vector<StoredSlice>& slices) const {
    const std::vector<uint64_t> keys = keys_of(rows);
    std::vector<float> values(keys.size() * features_);
    for (size_t row = 0; row < keys.size(); ++row) {
      for (int64_t feature = 0; feature < features_; ++feature)
        values[row * features_ + feature] = value(keys[row], feature);
    }
    slices.push_back(
        {.member = 0,
         .first = rows.begin,
         .bytes = stored_bytes(StoredType::float32, values.size(), [&](size_t at) { return values[at]; })});
    slices.push_back(
        {.member = 1,
         .first = rows.begin,
         .bytes = stored_bytes(StoredType::int8, keys.size(), [&](size_t row) { return label(keys[row]); })});
  }

 private:
  std::vector<uint64_t> keys_of(RowRange rows) const {
    std::vector<uint64_t> keys(rows.size());
    for (int64_t row = rows.begin; row < rows.end; ++row) keys[row - rows.begin] = generated_key(seed_, row);
    return keys;
  }

  static float value(uint64_t row_key, int64_t feature) { return bell_of(derive_key(row_key, feature + 1)); }

  // Slopes that fade, a product and a fold: each kind of tree finds something, and deeper ones more.
  int label(uint64_t row_key) const {
    constexpr int64_t sloped_features = 16;
    const auto x = [&](int64_t feature) { return value(row_key, feature % features_); };
    float margin = 1.5F * (std::abs(x(3)) - 0.8F);
    margin += x(1) * x(2);
    for (int64_t feature = 0; feature < std::min(sloped_features, features_); ++feature) {
      margin += x(feature) * (feature % 2 == 0 ? 4.0F : -4.0F) / static_cast<float>(feature + 3);
    }
    return Draws(row_key).chance(sigmoid(margin)) ? 1 : 0;
  }

  uint64_t seed_;
  int64_t features_;
};

// This rank's files, each written by one lane.
void write_parts(const Rounds& rounds, const DenseRows& dense, TableFormat format,
                 std::span<const RowRange> parts,
                 const std::function<std::filesystem::path(RowRange)>& path_of) {
  std::vector<OutputColumn> columns;
  for (std::string& name : dense.feature_names()) columns.push_back({std::move(name), CellKind::float32});
  columns.push_back({"y", CellKind::int64});
  std::vector<std::unique_ptr<TableWriter>> writers(rounds.threads);
  rounds.run(parts, dense.lane_rows(), [&](const LaneRows& some) {
    std::unique_ptr<TableWriter>& writer = writers[some.lane];
    if (!writer) writer = open_table_writer(path_of(parts[some.task]), format, columns);
    writer->write(dense.columns(some.rows));
    if (some.rows.end < parts[some.task].end) return;
    writer->finish();
    writer.reset();
  });
}

std::string write_folder(const Rounds& rounds, const Generation& generation, const DenseRows& dense) {
  const std::string extension = chosen_format(generation, {"parquet", "h5", "csv"});
  const auto format =
      static_cast<TableFormat>(std::ranges::find(table_format_names, extension) - table_format_names.begin());
  const int64_t part_rows =
      generation.part_rows.value_or(divide_up(part_bytes, dense.features() * int64_t{sizeof(float)}));
  const int64_t parts = divide_up(generation.rows, part_rows);
  const RowRange own = own_share(rounds.comm, parts);
  NewFolder folder(rounds.comm, generation.output);
  write_parts(rounds, dense, format,
              cut_rows({own.begin * part_rows, std::min(generation.rows, own.end * part_rows)}, part_rows),
              [&](RowRange part) {
                return folder.draft_of(fmt::format("part-{:05}.{}", part.begin / part_rows, extension));
              });
  folder.publish();
  return count_text(parts, "." + extension + " file");
}

void write_hdf5(const Rounds& rounds, const Generation& generation, const DenseRows& dense) {
  const std::vector<StoredMember> members = {{.form = StoredMember::Form::matrix,
                                              .name = "X",
                                              .width = dense.features(),
                                              .names = dense.feature_names()},
                                             {.name = "y", .type = StoredType::int8}};
  const WritePass pass{
      cut_rows(own_share(rounds.comm, generation.rows), dense.lane_rows()), dense.lane_rows(),
      [&](const LaneRows& some, std::vector<StoredSlice>& slices) { dense.add_slices(some.rows, slices); }};
  write_table_in_parallel(rounds, generation.output, generation.rows, members, std::span(&pass, 1));
}

}  // namespace

std::string generate_dense(const Rounds& rounds, const Generation& generation) {
  refuse_flag(generation.years.has_value(), "--years", "dense");
  const DenseRows dense(generation);
  const std::string extension = output_extension(generation) == "hdf5" ? "h5" : output_extension(generation);
  if (std::ranges::find(table_format_names, extension) == table_format_names.end()) {
    return write_folder(rounds, generation, dense);
  }
  chosen_format(generation, {extension});
  refuse_flag(generation.part_rows.has_value(), "--part-rows", "one file");
  prepare_new_file(rounds.comm, generation.output);
  if (extension == "h5") {
    write_hdf5(rounds, generation, dense);
  } else if (extension == "csv") {
    write_lines(rounds, generation, fmt::format("{},y\n", fmt::join(dense.feature_names(), ",")),
                dense.lane_rows(), [&](RowRange rows) { return dense.lines(rows); });
  } else {
    // A Parquet file has one writer.
    write_parts(rounds, dense, TableFormat::parquet,
                cut_rows({0, rounds.comm.is_root() ? generation.rows : 0}, generation.rows),
                [&](RowRange /*part*/) { return generation.output; });
  }
  return "one file";
}

}  // namespace coppice
