#include "io/libsvm/libsvm_source.h"

#include <algorithm>
#include <cmath>

#include "io/libsvm/libsvm_rows.h"
#include "io/source/dense_tiles.h"
#include "io/source/numbers.h"
#include "io/source/word_list.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"
#include "io/text/piece_cursor.h"

namespace coppice {
namespace {

using Cursor = PieceCursor<LibsvmReader, LibsvmBlock>;

double value_of(const LibsvmBlock& block, int64_t row, int64_t column) {
  if (column == libsvm_label) return block.labels[row];
  if (column == libsvm_query)
    return block.queries[row] ? static_cast<double>(*block.queries[row]) : std::nan("");
  const auto end = block.indices.begin() + block.row_starts[row + 1];
  const auto found = std::lower_bound(block.indices.begin() + block.row_starts[row], end, column);
  return found != end && *found == column ? block.values[found - block.indices.begin()] : 0;
}

class LibsvmSource final : public RowSource {
 public:
  LibsvmSource(std::shared_ptr<const LibsvmFile> file, const ColumnRequest& request,
               std::vector<int64_t> features, std::vector<int64_t> exact)
      : file_(std::move(file)),
        features_(std::move(features)),
        exact_(std::move(exact)),
        missing_(request.missing),
        feature_of_(features_.empty() ? 0 : file_->features, -1) {
    for (size_t feature = 0; feature < features_.size(); ++feature) {
      if (features_[feature] >= 0) feature_of_[features_[feature]] = static_cast<int32_t>(feature);
      if (features_[feature] < 0) other_features_.push_back(feature);
      if (!request.as_words.empty() && request.as_words[feature] != 0) word_features_.push_back(feature);
    }
    float zero = 0;
    blank_missing({&zero, 1}, missing_);
    is_sparse_ = word_features_.empty() && other_features_.empty() && zero == 0;
    keeps_order_ = std::ranges::is_sorted(features_);
  }

  SourceShape shape() const override { return file_->index.shape(); }
  std::vector<int64_t> piece_starts() const override { return file_->index.piece_starts(); }
  CellKind kind(size_t exact_column) const override { return kind_of(exact_.at(exact_column)); }
  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    std::vector<int64_t> starts;
    std::vector<int32_t> features;
    visit(rows, buffers, [&](const LibsvmBlock& block, int64_t first_row, RowRange part) {
      if (!is_sparse_) {
        const int64_t step = dense_tile_rows(std::ssize(features_));
        for (int64_t row = part.begin; row < part.end; row += step) {
          pass_dense_tile(block, first_row, {row, std::min(part.end, row + step)}, buffers.tile, sink);
        }
        return;
      }
      make_sparse_tile(block, part, starts, features, buffers.tile);
      sink({{first_row + part.begin, first_row + part.end},
            buffers.tile.data(),
            starts.data(),
            features.data()});
    });
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    return Cursor::in(buffers, serial_).take_cells(exact_column, rows, [&] {
      std::vector<Cells> all(exact_.size());
      for (size_t column = 0; column < all.size(); ++column) all[column].kind = kind(column);
      visit(rows, buffers, [&](const LibsvmBlock& block, int64_t /*first_row*/, RowRange part) {
        for (size_t column = 0; column < all.size(); ++column)
          append(block, part, exact_[column], all[column]);
      });
      return all;
    });
  }

 private:
  CellKind kind_of(int64_t column) const {
    const bool is_whole = column == libsvm_query ||
                          (column == libsvm_label ? file_->has_whole_labels : file_->has_whole_values);
    return is_whole ? CellKind::int64 : CellKind::float64;
  }

  static void append(const LibsvmBlock& block, RowRange part, int64_t column, Cells& cells) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const double value = value_of(block, row, column);
      if (cells.holds_reals()) {
        cells.reals.push_back(value);
      } else if (std::isnan(value)) {
        cells.absent.resize(cells.integers.size());
        cells.absent.push_back(1);
        cells.integers.push_back(0);
      } else {
        cells.integers.push_back(column == libsvm_query ? *block.queries[row] : static_cast<int64_t>(value));
      }
    }
    if (!cells.absent.empty()) cells.absent.resize(cells.integers.size());
  }

  int32_t feature_of(int32_t index) const {
    return index < std::ssize(feature_of_) ? feature_of_[index] : -1;
  }

  void make_sparse_tile(const LibsvmBlock& block, RowRange part, std::vector<int64_t>& starts,
                        std::vector<int32_t>& features, std::vector<float>& values) const {
    starts.assign(1, 0);
    features.clear();
    values.clear();
    std::vector<std::pair<int32_t, float>> entries;
    for (int64_t row = part.begin; row < part.end; ++row) {
      entries.clear();
      for (int64_t at = block.row_starts[row]; at < block.row_starts[row + 1]; ++at) {
        const int32_t feature = feature_of(block.indices[at]);
        const float value = as_feature(block.values[at]);
        if (feature >= 0 && value != 0) entries.emplace_back(feature, value);
      }
      if (!keeps_order_) std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first; });
      for (const auto& [feature, value] : entries) {
        features.push_back(feature);
        values.push_back(value);
      }
      starts.push_back(std::ssize(features));
    }
    blank_missing(values, missing_);
  }

  void pass_dense_tile(const LibsvmBlock& block, int64_t first_row, RowRange part, std::vector<float>& values,
                       const TileSink& sink) const {
    const size_t width = features_.size();
    values.assign(part.size() * width, 0);
    for (int64_t row = part.begin; row < part.end; ++row) {
      float* const to = values.data() + (row - part.begin) * width;
      for (int64_t at = block.row_starts[row]; at < block.row_starts[row + 1]; ++at) {
        if (const int32_t feature = feature_of(block.indices[at]); feature >= 0)
          to[feature] = as_feature(block.values[at]);
      }
      for (const size_t feature : other_features_)
        to[feature] = as_feature(value_of(block, row, features_[feature]));
    }
    blank_missing(values, missing_);

    std::vector<WordList> lists(word_features_.size());
    std::vector<const std::vector<std::string>*> words(lists.empty() ? 0 : width);
    for (size_t list = 0; list < lists.size(); ++list) {
      const size_t feature = word_features_[list];
      Cells cells{.kind = kind_of(features_[feature])};
      append(block, part, features_[feature], cells);
      for (size_t row = 0; row < cells.size(); ++row) {
        float& value = values[row * width + feature];
        if (!std::isnan(value)) value = lists[list].add(cells.spell(row));
      }
      words[feature] = &lists[list].words();
    }
    sink({.rows = {first_row + part.begin, first_row + part.end}, .values = values.data(), .words = words});
  }

  void visit(RowRange rows, ReadBuffers& buffers, const Cursor::Visit& work) const {
    const auto open = [&](TextPlace place) { return std::make_unique<LibsvmReader>(file_->text, place); };
    naming_file(file_->text.name, [&] {
      if (!Cursor::in(buffers, serial_).visit(file_->index, rows, open, work))
        refuse_changed_file(file_->text.name);
    });
  }

  std::shared_ptr<const LibsvmFile> file_;
  std::vector<int64_t> features_;
  std::vector<int64_t> exact_;
  std::vector<double> missing_;
  std::vector<int32_t> feature_of_;     // by index in the file; -1 if it is not wanted
  std::vector<size_t> other_features_;  // the label and qid
  std::vector<size_t> word_features_;
  bool is_sparse_ = true;
  bool keeps_order_ = true;
  uint64_t serial_ = next_text_source_serial();
};

}  // namespace

std::unique_ptr<RowSource> make_libsvm_source(std::shared_ptr<const LibsvmFile> file,
                                              const ColumnRequest& request, std::vector<int64_t> features,
                                              std::vector<int64_t> exact) {
  return std::make_unique<LibsvmSource>(std::move(file), request, std::move(features), std::move(exact));
}

}  // namespace coppice
