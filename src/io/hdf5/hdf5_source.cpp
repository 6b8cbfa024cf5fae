#include "io/hdf5/hdf5_source.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "io/hdf5/hdf5_store.h"
#include "io/hdf5/hdf5_values.h"
#include "io/source/dense_tiles.h"

namespace coppice {
namespace {

// A block as stored and a tile of floats fit the second-level cache together.
constexpr int64_t wanted_block_bytes = 256 << 10;
// Rather than hold more than this on each thread, a band of tall chunks is inflated more than once.
constexpr int64_t max_block_bytes = 32 << 20;
// Where each column is stored apart, a block takes one read for each.
constexpr int64_t min_rows_by_column = 4096;
// Narrower stretches of a row are converted faster down their columns.
constexpr int64_t min_vector_width = 16;
// About what a decoded cell takes, with its share of the words.
constexpr int64_t decoded_cell_bytes = 32;
constexpr int64_t sparse_tile_rows = 256;

struct Column {
  size_t store = 0;
  ColumnPlace place;
};

// Plain numbers that are neighbours both in their dataset and among the features.
struct Stretch {
  Column first;
  int64_t first_feature = 0;
  int64_t width = 1;
};

// A feature that is decoded a block at a time: words, dates, or numbers with a marker or a scale.
struct Decoded {
  Column column;
  int64_t feature = 0;
  bool as_words = false;
};

// A store that holds features.
struct FeatureStore {
  bool is_read = false;             // in blocks
  std::vector<int32_t> feature_of;  // by column, if it gives sparse entries
};

// Rows of a store of which several columns are read as cells.
struct SharedBlock {
  uint64_t source = 0;
  size_t store = 0;
  RowRange rows;
  StoredBlock block;
};

std::atomic<uint64_t> sources_opened = 0;

struct Workspace {
  SharedBlock shared;
  std::vector<StoredBlock> blocks;  // by store
  std::vector<std::vector<float>> decoded;
  std::vector<WordList> words;
  std::vector<const std::vector<std::string>*> tile_words;
  SparseRows sparse;
};

Workspace& workspace_in(ReadBuffers& buffers) {
  auto* known = std::any_cast<Workspace>(&buffers.cursor);
  return known != nullptr ? *known : buffers.cursor.emplace<Workspace>();
}

class Hdf5Source final : public RowSource {
 public:
  Hdf5Source(const Hdf5Layout& layout, const ColumnRequest& request)
      : missing_(request.missing), feature_count_(std::ssize(request.features)) {
    const std::vector<size_t> exact = layout.catalog.find_exact(request.exact);
    std::vector<size_t> all = layout.catalog.find_features(request.features);
    for (int64_t feature = 0; feature < feature_count_; ++feature) {
      add_feature(locate(layout, all[feature]), feature,
                  !request.as_words.empty() && request.as_words[feature] != 0);
    }
    for (const size_t position : exact) {
      Column column = locate(layout, position);
      if (request.is_verbatim(exact_.size()))
        column.place.field = stores_[column.store].add_as_ticks(column.place.field);
      exact_.push_back(column);
      ++exact_counts_[column.store];
    }
    all.insert(all.end(), exact.begin(), exact.end());
    shape_ = plan_reads(layout.catalog.common_rows(all));
  }

  SourceShape shape() const override { return shape_; }
  CellKind kind(size_t exact_column) const override { return field_of(exact_.at(exact_column)).kind; }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    Workspace& work = workspace_in(buffers);
    work.blocks.resize(feature_stores_.size());
    for (size_t store = 0; store < feature_stores_.size(); ++store) {
      if (feature_stores_[store].is_read) stores_[store].read(rows, work.blocks[store], buffers);
    }
    if (gives_sparse_tiles()) return emit_sparse(rows, work, sink);
    decode(rows, work, buffers);
    const int64_t tile_rows = dense_tile_rows(feature_count_);
    buffers.tile.resize(tile_rows * feature_count_);
    for (int64_t begin = 0; begin < rows.size(); begin += tile_rows) {
      const RowRange part{begin, std::min(rows.size(), begin + tile_rows)};
      fill(part, work, std::span(buffers.tile).first(part.size() * feature_count_));
      sink({.rows = {rows.begin + part.begin, rows.begin + part.end},
            .values = buffers.tile.data(),
            .words = work.tile_words});
    }
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    const Column& column = exact_.at(exact_column);
    const Hdf5Store& store = stores_[column.store];
    const Hdf5Store::Costs costs = store.costs();
    const bool is_sparse = costs.block_rows.has_value();
    const bool fits =
        is_sparse ? rows.size() <= 64 * *costs.block_rows : rows.size() * costs.row_bytes <= max_block_bytes;
    const int64_t wanted = exact_counts_.at(column.store);
    const bool is_shared = wanted > 1 && (is_sparse || wanted * min_vector_width >= store.columns());
    if (!is_shared || !fits || !store.is_in_blocks(column.place.field))
      return store.read_cells(column.place, rows, buffers);
    SharedBlock& shared = workspace_in(buffers).shared;
    if (shared.source != serial_ || shared.store != column.store || shared.rows != rows) {
      shared = {0, column.store, rows, std::move(shared.block)};
      store.read(rows, shared.block, buffers);
      shared.source = serial_;
    }
    return store.cells(shared.block, column.place);
  }

 private:
  const Hdf5Field& field_of(const Column& column) const {
    return stores_[column.store].field(column.place.field);
  }

  Column locate(const Hdf5Layout& layout, size_t position) {
    const ColumnPlace place = layout.places[position];
    const auto [known, is_new] = store_by_entry_.try_emplace(place.entry, stores_.size());
    if (is_new) stores_.emplace_back(layout, place);
    return {known->second, place};
  }

  void add_feature(const Column& column, int64_t feature, bool as_words) {
    const Hdf5Store& store = stores_[column.store];
    const Hdf5Field& field = field_of(column);
    feature_stores_.resize(stores_.size());
    FeatureStore& use = feature_stores_[column.store];
    use.is_read = use.is_read || store.is_in_blocks(column.place.field);

    if (as_words || !is_plain_number(field)) {
      decoded_.push_back({column, feature, as_words || field.kind == CellKind::text});
    } else if (!store.is_plain()) {
      use.feature_of.resize(store.columns(), -1);
      use.feature_of[column.place.index] = static_cast<int32_t>(feature);
    } else if (!stretches_.empty() && goes_on(stretches_.back(), column, feature)) {
      ++stretches_.back().width;
    } else {
      stretches_.push_back({column, feature});
    }
  }

  static bool goes_on(const Stretch& last, const Column& column, int64_t feature) {
    return last.first.store == column.store && last.first_feature + last.width == feature &&
           last.first.place.index + last.width == column.place.index;
  }

  SourceShape plan_reads(int64_t rows) const {
    int64_t row_bytes = std::ssize(decoded_) * decoded_cell_bytes;
    int64_t chunk_rows = 1;
    int64_t room = max_block_bytes;
    int64_t most = std::numeric_limits<int64_t>::max();
    bool by_column = feature_stores_.size() > 1 || !decoded_.empty();
    for (const Hdf5Store& store : std::span(stores_).first(feature_stores_.size())) {
      const Hdf5Store::Costs costs = store.costs();
      row_bytes += costs.row_bytes;
      chunk_rows = std::max(chunk_rows, std::min(rows, costs.chunk_rows));
      room = std::max(room, decoded_.empty() ? costs.chunk_bytes : 0);
      most = std::min(most, costs.block_rows.value_or(most));
      by_column = by_column || store.is_transposed();
    }
    row_bytes = std::max<int64_t>(row_bytes, 1);
    most = std::clamp<int64_t>(room / row_bytes, 1, most);
    if (chunk_rows > most) return {rows, chunk_rows, divide_up(chunk_rows, divide_up(chunk_rows, most))};
    const int64_t wanted =
        std::min(most, std::max(wanted_block_bytes / row_bytes, by_column ? min_rows_by_column : 1));
    return {rows, chunk_rows, std::max<int64_t>(1, wanted / chunk_rows) * chunk_rows};
  }

  // What a sparse tile leaves out is zero, and cannot be missing.
  bool gives_sparse_tiles() const {
    return feature_stores_.size() == 1 && stretches_.empty() && decoded_.empty() &&
           std::ranges::none_of(missing_, [](double number) { return static_cast<float>(number) == 0; });
  }

  void emit_sparse(RowRange rows, Workspace& work, const TileSink& sink) const {
    for (int64_t begin = 0; begin < rows.size(); begin += sparse_tile_rows) {
      const RowRange part{begin, std::min(rows.size(), begin + sparse_tile_rows)};
      stores_[0].gather(work.blocks[0], part, feature_stores_[0].feature_of, work.sparse);
      blank_missing(work.sparse.values, missing_);
      sink({{rows.begin + part.begin, rows.begin + part.end},
            work.sparse.values.data(),
            work.sparse.starts.data(),
            work.sparse.features.data()});
    }
  }

  void decode(RowRange rows, Workspace& work, ReadBuffers& buffers) const {
    work.decoded.resize(decoded_.size());
    work.words.resize(decoded_.size());
    work.tile_words.clear();
    for (size_t i = 0; i < decoded_.size(); ++i) {
      const auto& [column, feature, as_words] = decoded_[i];
      const Hdf5Store& store = stores_[column.store];
      const StoredBlock& block = work.blocks[column.store];
      std::vector<float>& values = work.decoded[i];
      values.clear();
      if (!as_words) {
        append_features(store.cells(block, column.place), missing_, values);
        continue;
      }
      WordList& words = work.words[i];
      words.clear();
      if (!store.is_in_blocks(column.place.field)) {
        append_words(store.read_cells(column.place, rows, buffers), words, values);
      } else if (store.is_plain()) {
        append_words(field_of(column), store.column(block, column.place), words, values);
      } else {
        append_words(store.cells(block, column.place), words, values);
      }
      work.tile_words.resize(feature_count_);
      work.tile_words[feature] = &words.words();
    }
  }

  // From `part` of the blocks into the tile.
  void fill(RowRange part, Workspace& work, std::span<float> tile) const {
    bool is_cleared = false;
    for (size_t store = 0; store < feature_stores_.size(); ++store) {
      if (feature_stores_[store].feature_of.empty()) continue;
      if (!std::exchange(is_cleared, true)) std::ranges::fill(tile, 0.0F);
      SparseRows& sparse = work.sparse;
      stores_[store].gather(work.blocks[store], part, feature_stores_[store].feature_of, sparse);
      for (int64_t row = 0; row < part.size(); ++row) {
        for (int64_t entry = sparse.starts[row]; entry < sparse.starts[row + 1]; ++entry) {
          tile[row * feature_count_ + sparse.features[entry]] = sparse.values[entry];
        }
      }
    }
    for (const Stretch& stretch : stretches_)
      convert(stretch, work.blocks[stretch.first.store], part, tile.data());
    blank_missing(tile, missing_);
    for (size_t i = 0; i < decoded_.size(); ++i) {
      for (int64_t row = 0; row < part.size(); ++row) {
        tile[row * feature_count_ + decoded_[i].feature] = work.decoded[i][part.begin + row];
      }
    }
  }

  void convert(const Stretch& stretch, const StoredBlock& block, RowRange part, float* tile) const {
    const Hdf5Store& store = stores_[stretch.first.store];
    const StoredNumbers column = store.column(block, stretch.first.place);
    const size_t index_stride = store.index_stride(block);
    const std::byte* from = column.first + part.begin * column.stride;
    float* to = tile + stretch.first_feature;
    const size_t rows = part.size();
    const size_t width = stretch.width;

    if (!store.is_transposed() && stretch.width == block.width && stretch.width == feature_count_) {
      to_features({column.type, from, index_stride, rows * width}, to, 1);
    } else if (!store.is_transposed() && stretch.width >= min_vector_width) {
      for (size_t row = 0; row < rows; ++row) {
        to_features({column.type, from + row * column.stride, index_stride, width}, to + row * feature_count_,
                    1);
      }
    } else {
      for (size_t index = 0; index < width; ++index) {
        to_features({column.type, from + index * index_stride, column.stride, rows}, to + index,
                    feature_count_);
      }
    }
  }

  std::vector<double> missing_;
  int64_t feature_count_;
  std::vector<Hdf5Store> stores_;
  std::vector<FeatureStore> feature_stores_;  // beside the first of the stores
  std::map<size_t, size_t> store_by_entry_;
  std::vector<Stretch> stretches_;
  std::vector<Decoded> decoded_;
  std::vector<Column> exact_;
  std::map<size_t, int64_t> exact_counts_;  // by store
  uint64_t serial_ = ++sources_opened;
  SourceShape shape_;
};

}  // namespace

std::unique_ptr<RowSource> open_hdf5_source(const Hdf5Layout& layout, const ColumnRequest& request) {
  return std::make_unique<Hdf5Source>(layout, request);
}

}  // namespace coppice
