#include "hdf5_table/hdf5_source.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "hdf5/file.h"
#include "hdf5_table/hdf5_array.h"

namespace coppice {
namespace {

// A block as stored and a tile of floats fit the second-level cache together.
constexpr int64_t wanted_block_bytes = 256 << 10;
constexpr int64_t tile_values = 32 << 10;
// Rather than hold more than this on each thread, a band of tall chunks is inflated more than once.
constexpr int64_t max_block_bytes = 32 << 20;
// Where each column is stored apart, a block takes one read for each.
constexpr int64_t min_rows_by_column = 4096;
// Narrower stretches of a row are converted faster down their columns.
constexpr int64_t min_vector_width = 16;

// A dataset in use.
struct Store {
  std::string name;
  Hdf5Array array;
  bool transposed = false;

  size_t row_axis() const { return transposed ? 1 : 0; }
  int64_t width() const { return array.shape()[1 - row_axis()]; }

  Box box(RowRange rows, int64_t first_index, int64_t indices) const {
    if (transposed) return {{first_index, rows.begin}, {indices, rows.size()}};
    return {{rows.begin, first_index}, {rows.size(), indices}};
  }
};

// Columns that are neighbours both in their dataset and among the features.
struct Stretch {
  size_t store = 0;
  size_t field = 0;
  int64_t first_index = 0;
  int64_t first_feature = 0;
  int64_t width = 1;
};

class Hdf5Source final : public RowSource {
 public:
  Hdf5Source(const Hdf5Layout& layout, const ColumnRequest& request)
      : file_(layout.file), missing_(request.missing), feature_count_(std::ssize(request.features)) {
    const std::vector<size_t> exact = layout.catalog.find_exact(request.exact);
    std::vector<size_t> all = layout.catalog.find_features(request.features);
    for (int64_t feature = 0; feature < feature_count_; ++feature) add_feature(layout, all[feature], feature);
    feature_stores_ = stores_.size();
    for (const size_t position : exact) exact_.push_back(locate(layout, position));
    all.insert(all.end(), exact.begin(), exact.end());
    shape_ = plan_reads(layout.catalog.common_rows(all));
  }

  SourceShape shape() const override { return shape_; }
  CellKind kind(size_t exact_column) const override { return field_of(exact_.at(exact_column)).kind; }

  bool holds_integers(size_t feature) const override {
    const auto after =
        std::ranges::upper_bound(features_, static_cast<int64_t>(feature), {}, &Stretch::first_feature);
    const CellKind stored = field_of(*std::prev(after)).kind;
    return stored == CellKind::int64 || stored == CellKind::uint64;
  }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    buffers.stored.resize(feature_stores_);
    for (size_t index = 0; index < feature_stores_; ++index) {
      const Store& store = stores_[index];
      read_box(store, store.box(rows, 0, store.width()), buffers.stored[index], buffers);
    }
    const int64_t tile_rows = std::max<int64_t>(1, tile_values / std::max<int64_t>(1, feature_count_));
    buffers.tile.resize(tile_rows * feature_count_);
    for (int64_t begin = 0; begin < rows.size(); begin += tile_rows) {
      const RowRange part{begin, std::min(rows.size(), begin + tile_rows)};
      for (const Stretch& stretch : features_) {
        convert(stretch, buffers.stored[stretch.store].data(), rows.size(), part, buffers.tile.data());
      }
      blank_missing(std::span(buffers.tile).first(part.size() * feature_count_), missing_);
      sink({{rows.begin + part.begin, rows.begin + part.end}, buffers.tile.data()});
    }
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& /*buffers*/) const override {
    const Stretch& column = exact_.at(exact_column);
    const Store& store = stores_[column.store];
    const Hdf5Field& field = field_of(column);
    const Box box = store.box(rows, column.first_index, 1);
    Cells cells{.kind = field.kind};
    if (field.content == CatalogColumn::Content::text) {
      naming_failures(store, [&] { cells.texts = store.array.read_texts(box, field.name); });
      return cells;
    }
    ReadBuffers buffers;
    std::vector<std::byte> stored;
    read_box(store, box, stored, buffers);
    Cells numbers =
        to_cells({field.type, stored.data() + field.offset, store.array.element().bytes, box.elements()});
    if (field.kind != CellKind::text) {
      numbers.kind = field.kind;
      return numbers;
    }
    for (const int64_t value : numbers.integers) {
      const auto name = field.enum_names.find(value);
      cells.texts.push_back(name == field.enum_names.end() ? std::to_string(value) : name->second);
    }
    return cells;
  }

 private:
  const Hdf5Field& field_of(const Stretch& stretch) const {
    return stores_[stretch.store].array.element().fields[stretch.field];
  }

  Stretch locate(const Hdf5Layout& layout, size_t position) {
    const std::string& name = layout.catalog.columns()[position].dataset;
    const ColumnPlace place = layout.places[position];
    const auto [known, is_new] = store_by_name_.try_emplace(name, stores_.size());
    try {
      if (is_new)
        stores_.push_back({name, Hdf5Array(hdf5::open_dataset(layout.group, name)), place.transposed});
    } catch (const hdf5::Error& error) {
      throw InputError("{}, dataset {}: {}", file_, in_quotes(name), error.what());
    }
    return {known->second, place.field, place.index};
  }

  void add_feature(const Hdf5Layout& layout, size_t position, int64_t feature) {
    Stretch next = locate(layout, position);
    next.first_feature = feature;
    if (!features_.empty()) {
      Stretch& last = features_.back();
      if (last.store == next.store && last.first_index + last.width == next.first_index) {
        ++last.width;
        return;
      }
    }
    features_.push_back(next);
  }

  SourceShape plan_reads(int64_t rows) const {
    int64_t row_bytes = 0;
    int64_t chunk_rows = 1;
    int64_t room = max_block_bytes;
    bool by_column = feature_stores_ > 1;
    for (const Store& store : std::span(stores_).first(feature_stores_)) {
      const auto bytes = static_cast<int64_t>(store.array.element().bytes);
      const Extent chunk = store.array.chunk();
      row_bytes += store.width() * bytes;
      chunk_rows = std::max(chunk_rows, std::min(rows, chunk[store.row_axis()]));
      room = std::max(room, chunk[0] * chunk[1] * bytes);
      by_column = by_column || store.transposed;
    }
    row_bytes = std::max<int64_t>(row_bytes, 1);
    const int64_t most = std::max<int64_t>(1, room / row_bytes);
    if (chunk_rows > most) return {rows, chunk_rows, divide_up(chunk_rows, divide_up(chunk_rows, most))};
    const int64_t wanted =
        std::min(most, std::max(wanted_block_bytes / row_bytes, by_column ? min_rows_by_column : 1));
    return {rows, chunk_rows, std::max<int64_t>(1, wanted / chunk_rows) * chunk_rows};
  }

  template <class Read>
  void naming_failures(const Store& store, const Read& read) const {
    try {
      read();
    } catch (const hdf5::Error& error) {
      throw InputError("{}, dataset {}: {}; the file is damaged or unfinished, so copy or write it again",
                       file_, in_quotes(store.name), error.what());
    }
  }

  void read_box(const Store& store, const Box& box, std::vector<std::byte>& to, ReadBuffers& buffers) const {
    to.resize(std::max(to.size(), box.elements() * store.array.element().bytes));
    naming_failures(store, [&] { store.array.read(box, to.data(), buffers); });
  }

  // From `part` of a block of `block_rows` rows into the tile.
  void convert(const Stretch& stretch, const std::byte* block, int64_t block_rows, RowRange part,
               float* tile) const {
    const Store& store = stores_[stretch.store];
    const Hdf5Field& field = field_of(stretch);
    const size_t bytes = store.array.element().bytes;
    const size_t row_stride = bytes * (store.transposed ? 1 : store.width());
    const size_t index_stride = bytes * (store.transposed ? block_rows : 1);
    const std::byte* from =
        block + part.begin * row_stride + stretch.first_index * index_stride + field.offset;
    float* to = tile + stretch.first_feature;
    const size_t rows = part.size();
    const size_t width = stretch.width;

    if (!store.transposed && stretch.width == store.width() && stretch.width == feature_count_) {
      to_features({field.type, from, bytes, rows * width}, to, 1);
    } else if (!store.transposed && stretch.width >= min_vector_width) {
      for (size_t row = 0; row < rows; ++row) {
        to_features({field.type, from + row * row_stride, bytes, width}, to + row * feature_count_, 1);
      }
    } else {
      for (size_t index = 0; index < width; ++index) {
        to_features({field.type, from + index * index_stride, row_stride, rows}, to + index, feature_count_);
      }
    }
  }

  std::string file_;
  std::vector<double> missing_;
  int64_t feature_count_;
  std::vector<Store> stores_;  // the first `feature_stores_` hold features
  size_t feature_stores_ = 0;
  std::map<std::string, size_t> store_by_name_;
  std::vector<Stretch> features_;
  std::vector<Stretch> exact_;
  SourceShape shape_;
};

}  // namespace

std::unique_ptr<RowSource> open_hdf5_source(const Hdf5Layout& layout, const ColumnRequest& request) {
  return std::make_unique<Hdf5Source>(layout, request);
}

}  // namespace coppice
