#include "data/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/error.h"
#include "source/data_limits.h"

namespace coppice {

// An input may have more files than a process may hold open, so only the latest few are kept.
class Table::OpenFiles {
 public:
  std::shared_ptr<const RowSource> get(const TableFile& file) {
    const std::lock_guard lock(mutex_);
    for (const auto& [known, source] : recent_) {
      if (known == &file) return source;
    }
    std::shared_ptr<const RowSource> source = file.open();
    if (source->shape().rows != file.shape.rows) {
      throw InputError("{} had {} rows and now has {}; give all ranks the same file, and leave it unchanged",
                       file.name, file.shape.rows, source->shape().rows);
    }
    if (recent_.size() == capacity) recent_.pop_back();
    recent_.emplace_front(&file, source);
    return source;
  }

 private:
  static constexpr size_t capacity = 16;

  std::mutex mutex_;
  std::deque<std::pair<const TableFile*, std::shared_ptr<const RowSource>>> recent_;
};

Table::Table(std::vector<TableFile> files, std::vector<std::string> feature_names,
             std::vector<CellKind> kinds)
    : files_(std::move(files)),
      first_rows_{0},
      feature_names_(std::move(feature_names)),
      kinds_(std::move(kinds)),
      open_files_(std::make_unique<OpenFiles>()) {
  std::erase_if(files_, [](const TableFile& file) { return file.shape.rows == 0; });
  for (const TableFile& file : files_) {
    if (file.shape.rows > max_rows - rows()) {
      throw InputError("{} takes the input past the limit of 2^40 rows; use fewer rows", file.name);
    }
    first_rows_.push_back(rows() + file.shape.rows);
  }
}

Table::Table(Table&&) noexcept = default;
Table& Table::operator=(Table&&) noexcept = default;
Table::~Table() = default;

size_t Table::file_of(int64_t row) const {
  return static_cast<size_t>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) - 1;
}

int64_t Table::numbered_columns() const {
  return files_.empty()
             ? 0
             : std::ranges::max_element(files_, {}, &TableFile::numbered_columns)->numbered_columns;
}

bool Table::holds_integers(size_t feature) const {
  return open_files_->get(files_.at(0))->holds_integers(feature);
}

std::vector<RowRange> Table::blocks(RowRange rows, int64_t min_rows) const {
  std::vector<RowRange> all;
  for (int64_t begin = rows.begin; begin < rows.end; begin = all.back().end) {
    const size_t file = file_of(begin);
    const int64_t block_rows = files_.at(file).shape.block_rows;
    const int64_t step = divide_up(std::max<int64_t>(min_rows, 1), block_rows) * block_rows;
    const int64_t next = begin + step - (begin - first_rows_[file]) % step;
    all.push_back({begin, std::min({next, first_rows_[file + 1], rows.end})});
  }
  return all;
}

int64_t Table::nearest_chunk_start(int64_t row) const {
  if (row >= rows()) return rows();
  const size_t file = file_of(row);
  const int64_t chunk_rows = files_[file].shape.chunk_rows;
  const int64_t before = row - (row - first_rows_[file]) % chunk_rows;
  const int64_t after = std::min(before + chunk_rows, first_rows_[file + 1]);
  return row - before <= after - row ? before : after;
}

void Table::stream_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink,
                            TileForm /*form*/) const {
  for (const RowRange block : blocks(rows)) {
    const size_t file = file_of(block.begin);
    const int64_t first = first_rows_[file];
    const auto source = open_files_->get(files_[file]);
    source->read_features({block.begin - first, block.end - first}, buffers, [&](const Tile& tile) {
      sink({{tile.rows.begin + first, tile.rows.end + first}, tile.values});
    });
  }
}

void Table::read_features(RowRange rows, std::span<float> values) const {
  const auto width = static_cast<int64_t>(feature_names_.size());
  if (std::ssize(values) < rows.size() * width) throw std::logic_error("no room for the rows to be read");
  ReadBuffers buffers;
  stream_features(rows, buffers, [&](const Tile& tile) {
    std::copy_n(tile.values, tile.rows.size() * width,
                values.data() + (tile.rows.begin - rows.begin) * width);
  });
}

Cells Table::read_cells(size_t exact_column, RowRange rows) const {
  Cells cells{.kind = kind(exact_column)};
  ReadBuffers buffers;
  for (int64_t begin = rows.begin; begin < rows.end;) {
    const size_t file = file_of(begin);
    const int64_t first = first_rows_[file];
    const int64_t end = std::min(rows.end, first_rows_.at(file + 1));
    cells.append(
        open_files_->get(files_[file])->read_cells(exact_column, {begin - first, end - first}, buffers));
    begin = end;
  }
  return cells;
}

std::string Table::locate(int64_t row) const {
  const size_t file = file_of(row);
  return fmt::format("row {} of {}", row - first_rows_[file], files_.at(file).name);
}

}  // namespace coppice
