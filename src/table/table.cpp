#include "table/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "io/source/data_limits.h"
#include "io/source/dense_tiles.h"
#include "table/category_coder.h"
#include "table/table_parts.h"
#include "table/table_runs.h"

namespace coppice {
namespace {

// The first integer that `kind` would round, which could merge two ids.
std::optional<size_t> first_rounded(const Cells& cells, CellKind kind) {
  if (kind != CellKind::float64) return std::nullopt;
  for (size_t row = 0; row < cells.integers.size(); ++row) {
    const int64_t bits = cells.integers[row];
    const long double exact = cells.kind == CellKind::uint64
                                  ? static_cast<long double>(static_cast<uint64_t>(bits))
                                  : static_cast<long double>(bits);
    if (!cells.is_missing(row) && exact != cells.number(row)) return row;
  }
  return std::nullopt;
}

}  // namespace

int64_t TableFile::block_end(int64_t row, int64_t min_rows) const {
  min_rows = std::max<int64_t>(min_rows, 1);
  if (!piece_starts.empty()) {
    const auto next = std::ranges::lower_bound(piece_starts, row + min_rows);
    return next == piece_starts.end() ? shape.rows : *next;
  }
  const int64_t step = divide_up(min_rows, shape.block_rows) * shape.block_rows;
  return std::min(shape.rows, row + step - row % step);
}

int64_t TableFile::nearest_start(int64_t row) const {
  int64_t before = 0;
  int64_t after = shape.rows;
  if (piece_starts.empty()) {
    before = row - row % shape.chunk_rows;
    after = std::min(after, before + shape.chunk_rows);
  } else {
    const auto next = std::ranges::upper_bound(piece_starts, row);
    if (next != piece_starts.begin()) before = *std::prev(next);
    if (next != piece_starts.end()) after = *next;
  }
  return row - before <= after - row ? before : after;
}

// An input may have more files than a process may hold open, so only the latest few are kept.
class Table::OpenFiles {
 public:
  std::shared_ptr<const RowSource> get(const TableFile& file) {
    const std::lock_guard lock(mutex_);
    if (const auto known = std::ranges::find(recent_, &file, &Entry::first); known != recent_.end()) {
      std::rotate(recent_.begin(), known, std::next(known));
      return recent_.front().second;
    }
    if (!file.open) throw std::logic_error("a rank that lacks " + file.name + " was asked to read it");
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
  using Entry = std::pair<const TableFile*, std::shared_ptr<const RowSource>>;

  static constexpr size_t capacity = 32;

  std::mutex mutex_;
  std::deque<Entry> recent_;
};

Table::Table(std::vector<TableFile> files, std::vector<std::string> feature_names,
             std::vector<CellKind> kinds, TableTraits traits)
    : files_(std::move(files)),
      first_rows_{0},
      feature_names_(std::move(feature_names)),
      kinds_(std::move(kinds)),
      traits_(std::move(traits)),
      open_files_(std::make_unique<OpenFiles>()),
      dictionaries_(std::make_unique<Dictionaries>(std::move(traits_.categories), traits_.missing)) {
  std::erase_if(files_, [](const TableFile& file) { return file.shape.rows == 0; });
  for (const TableFile& file : files_) {
    if (file.shape.rows > max_rows - rows()) {
      throw InputError("{} takes the input past the limit of 2^40 rows; use fewer rows", file.name);
    }
    first_rows_.push_back(rows() + file.shape.rows);
  }
  read_runs_ = plan_read_runs(files_, first_rows_, traits_.ranks);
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

const std::vector<Categories>& Table::categories() const { return dictionaries_->categories(); }

FeatureScale Table::scale_of(int32_t feature) const {
  const std::vector<FeatureScale>& scales = traits_.inputs.scales;
  const auto found = std::ranges::lower_bound(scales, feature, {}, &FeatureScale::feature);
  return found != scales.end() && found->feature == feature ? *found : FeatureScale{feature};
}

Table Table::features_as_cells(Comm& comm, const std::vector<int32_t>& features) const {
  return {traits_.parts->files({.exact = features}),
          {},
          traits_.parts->feature_kinds(comm, features),
          {traits_.ranks}};
}

void Table::set_scales(std::vector<FeatureScale> scales) {
  ColumnChoice choice = traits_.parts->all_columns();
  choice.scales = scales;
  traits_.inputs.scales = std::move(scales);
  traits_.is_read_anew = true;
  open_files_ = std::make_unique<OpenFiles>();
  files_ = traits_.parts->files(std::move(choice));
  std::erase_if(files_, [](const TableFile& file) { return file.shape.rows == 0; });
}

TrainedColumn Table::as_trained(size_t exact_column) const {
  const Sort sort = traits_.parts->sort(feature_names_.size() + exact_column);
  return sort == Sort::text ? TrainedColumn{.is_text = true}
                            : TrainedColumn{.quantity = static_cast<Quantity>(sort)};
}

Measure Table::measure(size_t exact_column) const {
  return is_of_files() ? traits_.parts->measure(feature_names_.size() + exact_column) : Measure();
}

void Table::report_unseen(Comm& comm, std::string_view where, Log& log) const {
  if (categories().empty()) return;
  std::map<int32_t, UnseenWords> unseen;
  for (const auto& of_rank : all_gather_values(comm, dictionaries_->take_unseen())) {
    for (const auto& [feature, words] : of_rank) unseen[feature].include(words.cells, words.example);
  }
  for (const auto& [feature, words] : unseen) {
    log.warn(
        fmt::format("{} has a category that training never saw, such as {}, in {} of {} in {}; it counts as "
                    "missing there",
                    in_quotes(feature_names_[feature]), in_quotes(words.example), count_text(words.cells),
                    count_text(rows(), "row"), where));
  }
}

bool Table::is_everywhere() const {
  return std::ranges::all_of(files_, [](const TableFile& file) { return file.holders.empty(); });
}

std::vector<std::string> Table::file_names(RowRange rows) const {
  std::vector<std::string> names;
  if (rows.size() == 0) return names;
  for (size_t file = file_of(rows.begin); file <= file_of(rows.end - 1); ++file) {
    names.push_back(files_.at(file).name);
  }
  return names;
}

std::vector<RowRange> Table::blocks(RowRange rows, int64_t min_rows) const {
  std::vector<RowRange> all;
  for (int64_t begin = rows.begin; begin < rows.end; begin = all.back().end) {
    const size_t file = file_of(begin);
    const int64_t first = first_rows_[file];
    all.push_back({begin, std::min(rows.end, first + files_.at(file).block_end(begin - first, min_rows))});
  }
  return all;
}

void Table::stream_uncoded(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const {
  for (const RowRange block : blocks(rows)) {
    const size_t file = file_of(block.begin);
    const int64_t first = first_rows_[file];
    const auto source = open_files_->get(files_[file]);
    source->read_features({block.begin - first, block.end - first}, buffers, [&](Tile tile) {
      tile.rows = {tile.rows.begin + first, tile.rows.end + first};
      sink(tile);
    });
  }
}

void Table::stream_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink, TileForm form) const {
  CategoryCoder coder(*dictionaries_, form == TileForm::numbered);
  stream_uncoded(rows, buffers, [&](const Tile& tile) {
    if (!tile.words.empty()) return sink(coder.recode(tile));
    if (form == TileForm::as_stored) return sink(tile);
    as_dense_tiles(tile, std::ssize(feature_names_), buffers.densified, sink);
  });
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
  ReadBuffers buffers;
  return read_cells(exact_column, rows, buffers);
}

Cells Table::read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const {
  Cells cells{.kind = kind(exact_column)};
  for (int64_t begin = rows.begin; begin < rows.end;) {
    const size_t index = file_of(begin);
    const TableFile& file = files_.at(index);
    const int64_t first = first_rows_[index];
    const int64_t limit = file.piece_starts.empty() ? file.shape.rows : file.block_end(begin - first);
    const RowRange part{begin - first, std::min(rows.end - first, limit)};
    Cells more = std::ranges::count(file.blank_columns, exact_column) > 0
                     ? Cells::missing(cells.kind, part.size())
                     : open_files_->get(file)->read_cells(exact_column, part, buffers);
    if (const auto row = first_rounded(more, cells.kind)) {
      throw InputError(
          "{} has the integer {} in a column that another file stores as another type, and float64, which "
          "must serve for both, would round it; give the column one integer type in all files",
          locate(begin + static_cast<int64_t>(*row)), more.spell(*row));
    }
    cells.append(std::move(more));
    begin = first + part.end;
  }
  return cells;
}

std::string Table::locate(int64_t row) const {
  const size_t file = file_of(row);
  return fmt::format("row {} of {}", row - first_rows_[file], files_.at(file).name);
}

}  // namespace coppice
