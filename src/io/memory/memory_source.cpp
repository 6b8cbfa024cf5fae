#include "io/memory/memory_source.h"

#include <algorithm>
#include <deque>

#include "io/source/dense_tiles.h"
#include "io/source/word_list.h"

namespace coppice {
namespace {

void put_features(const MemoryColumn& column, RowRange rows, float* to, size_t step) {
  if (column.plain) return to_features(slice_of(*column.plain, rows), to, step);
  const Cells cells = column.read(rows);
  StoredNumbers numbers = cells.holds_reals() ? stored_numbers(std::span(cells.reals))
                                              : stored_numbers(std::span(cells.integers));
  if (cells.kind == CellKind::uint64) numbers.type = NumberType::u64;
  to_features(numbers, to, step);
  for (size_t row = 0; row < cells.absent.size(); ++row) {
    if (cells.absent[row] != 0) to[row * step] = std::numeric_limits<float>::quiet_NaN();
  }
}

// Whether each row's values lie side by side, as in a C array.
bool lie_in_rows(std::span<const MemoryColumn* const> columns) {
  const auto is_apart = [](const MemoryColumn* left, const MemoryColumn* right) {
    const auto &a = left->plain, &b = right->plain;
    return !a || !b || a->type != b->type || a->stride != b->stride ||
           b->first != a->first + bytes_of(a->type);
  };
  return columns.size() > 1 && std::ranges::adjacent_find(columns, is_apart) == columns.end();
}

class MemorySource final : public RowSource {
 public:
  MemorySource(const MemoryTable& table, const Catalog& catalog, const ColumnRequest& request)
      : as_words_(request.as_words), missing_(request.missing) {
    std::vector<size_t> positions = catalog.find_features(request.features);
    for (const size_t position : positions) features_.push_back(&table.columns[position]);
    as_words_.resize(features_.size());
    const bool has_words = std::ranges::any_of(as_words_, std::identity());
    lie_in_rows_ = !has_words && lie_in_rows(features_);
    if (table.sparse && !has_words && !positions.empty() &&
        std::cmp_less(std::ranges::max(positions), table.sparse->width)) {
      sparse_ = table.sparse.get();
      feature_of_column_.assign(sparse_->width, -1);
      for (int32_t feature = 0; feature < std::ssize(positions); ++feature)
        feature_of_column_[positions[feature]] = feature;
    }
    for (const size_t position : catalog.find_exact(request.exact)) {
      exact_.push_back(&table.columns[position]);
      positions.push_back(position);
    }
    rows_ = catalog.common_rows(positions);
  }

  SourceShape shape() const override {
    constexpr int64_t sparse_rows = 1024;
    constexpr int64_t fewest_rows = 16;  // or a column's few values would not be worth the call
    const int64_t dense_rows =
        std::max(dense_tile_rows(std::ssize(features_)), lie_in_rows_ ? 1 : fewest_rows);
    return {rows_, 1, sparse_ != nullptr ? sparse_rows : dense_rows};
  }

  CellKind kind(size_t exact_column) const override { return exact_.at(exact_column)->kind; }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    if (sparse_ != nullptr) return read_sparse(rows, buffers, sink);
    const size_t width = features_.size();
    buffers.tile.resize(rows.size() * width);
    if (lie_in_rows_) {
      read_by_row(rows, buffers.tile.data());
    } else {
      for (size_t feature = 0; feature < width; ++feature) {
        if (as_words_[feature] == 0) put_features(*features_[feature], rows, &buffers.tile[feature], width);
      }
    }
    blank_missing(buffers.tile, missing_);

    std::deque<WordList> lists;
    std::vector<const std::vector<std::string>*> words;
    for (size_t feature = 0; feature < width; ++feature) {
      if (as_words_[feature] == 0) continue;
      WordList& list = lists.emplace_back();
      const Cells cells = features_[feature]->read(rows);
      for (size_t row = 0; row < cells.size(); ++row) {
        buffers.tile[row * width + feature] =
            cells.kind == CellKind::text ? list.add(cells.texts[row]) : list.add(cells.spell(row));
      }
      words.resize(width);
      words[feature] = &list.words();
    }
    sink({.rows = rows, .values = buffers.tile.data(), .words = words});
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& /*buffers*/) const override {
    return exact_.at(exact_column)->read(rows);
  }

 private:
  void read_by_row(RowRange rows, float* to) const {
    const size_t width = features_.size();
    const StoredNumbers first = slice_of(features_[0]->plain.value(), rows);
    const size_t bytes = bytes_of(first.type);
    if (first.stride == width * bytes)
      return to_features({first.type, first.first, bytes, first.count * width}, to, 1);
    for (size_t row = 0; row < first.count; ++row)
      to_features({first.type, first.first + row * first.stride, bytes, width}, to + row * width, 1);
  }

  void read_sparse(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const {
    const SparseMatrix::Block block = sparse_->block(rows);
    std::vector<float> stored(block.columns.size());
    to_features(block.values, stored.data(), 1);
    std::vector<int64_t> starts = {0};
    std::vector<std::pair<int32_t, float>> entries;
    for (int64_t row = 0; row < rows.size(); ++row) {
      for (int64_t entry = block.starts[row]; entry < block.starts[row + 1]; ++entry) {
        const int32_t feature = feature_of_column_[block.columns[entry]];
        if (feature >= 0) entries.emplace_back(feature, stored[entry]);
      }
      const std::span own = std::span(entries).subspan(starts.back());
      if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
      starts.push_back(std::ssize(entries));
    }
    std::vector<int32_t> features(entries.size());
    for (size_t entry = 0; entry < entries.size(); ++entry)
      std::tie(features[entry], stored[entry]) = entries[entry];
    blank_missing(stored, missing_);
    const Tile tile{rows, stored.data(), starts.data(), features.data()};
    if (std::ranges::count(missing_, 0) == 0) return sink(tile);
    as_dense_tiles(tile, std::ssize(features_), buffers.tile, [&](const Tile& dense) {
      blank_missing(buffers.tile, missing_);
      sink(dense);
    });
  }

  std::vector<const MemoryColumn*> features_;
  std::vector<const MemoryColumn*> exact_;
  std::vector<uint8_t> as_words_;
  std::vector<double> missing_;
  int64_t rows_ = 0;
  bool lie_in_rows_ = false;
  const SparseMatrix* sparse_ = nullptr;  // if it has all the features
  std::vector<int32_t> feature_of_column_;
};

}  // namespace

std::unique_ptr<RowSource> open_memory_source(const MemoryTable& table, const Catalog& catalog,
                                              const ColumnRequest& request) {
  return std::make_unique<MemorySource>(table, catalog, request);
}

}  // namespace coppice
