// Rows of features that are copied out of tiles, and stay as dense or as sparse as those were.
#pragma once

#include <vector>

#include "io/source/row_source.h"

namespace coppice {

// `rows` count from the tile's first.
inline Tile part_of(Tile tile, RowRange rows, int64_t features) {
  tile.rows = {tile.rows.begin + rows.begin, tile.rows.begin + rows.end};
  if (tile.is_sparse()) {
    tile.row_starts += rows.begin;
  } else {
    tile.values += rows.begin * features;
  }
  return tile;
}

class HeldRows {
 public:
  explicit HeldRows(int64_t features) : width_(features) {}

  void clear() {
    rows_ = 0;
    values_.clear();
    features_.clear();
    row_starts_.clear();
  }

  // Between two calls of `clear` the tiles are all dense or all sparse, as those of one file are.
  void add(const Tile& tile) {
    const int64_t rows = tile.rows.size();
    rows_ += rows;
    if (!tile.is_sparse()) {
      values_.insert(values_.end(), tile.values, tile.values + rows * width_);
      return;
    }
    if (row_starts_.empty()) row_starts_.push_back(0);
    const int64_t first = tile.row_starts[0];
    for (int64_t row = 1; row <= rows; ++row)
      row_starts_.push_back(std::ssize(values_) + tile.row_starts[row] - first);
    values_.insert(values_.end(), tile.values + first, tile.values + tile.row_starts[rows]);
    features_.insert(features_.end(), tile.features + first, tile.features + tile.row_starts[rows]);
  }

  // Its rows count from zero.
  Tile tile() const {
    return {{0, rows_}, values_.data(), row_starts_.empty() ? nullptr : row_starts_.data(), features_.data()};
  }

  int64_t bytes_per_row() const {
    const size_t bytes = std::span(values_).size_bytes() + std::span(features_).size_bytes() +
                         std::span(row_starts_).size_bytes();
    return static_cast<int64_t>(bytes) / rows_;
  }

 private:
  int64_t width_;
  int64_t rows_ = 0;
  std::vector<float> values_;
  std::vector<int32_t> features_;
  std::vector<int64_t> row_starts_;
};

}  // namespace coppice
