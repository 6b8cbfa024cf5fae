#include "io/write/row_batch.h"

#include "io/write/csv.h"

namespace coppice {

RowBatch::RowBatch(TableFormat format, std::vector<Cells> columns) {
  if (format != TableFormat::csv) {
    columns_ = std::move(columns);
    return;
  }
  const size_t rows = columns.at(0).size();
  line_starts_.reserve(rows + 1);
  for (size_t row = 0; row < rows; ++row) {
    append_line(lines_, columns, row);
    line_starts_.push_back(lines_.size());
  }
}

int64_t RowBatch::bytes() const {
  return static_cast<int64_t>(lines_.capacity() + line_starts_.size() * sizeof(size_t)) +
         bytes_held(columns_);
}

void RowBatch::append(const RowBatch& from, size_t begin, size_t end) {
  if (from.columns_.empty()) {
    const size_t first = from.line_starts_[begin];
    for (size_t row = begin; row < end; ++row) {
      line_starts_.push_back(lines_.size() + from.line_starts_[row + 1] - first);
    }
    lines_.append(from.lines_, first, from.line_starts_[end] - first);
    return;
  }
  columns_.resize(from.columns_.size());
  for (size_t c = 0; c < columns_.size(); ++c) {
    columns_[c].kind = from.columns_[c].kind;
    append_rows(columns_[c], from.columns_[c], begin, end);
  }
}

void append_rows(Cells& to, const Cells& from, size_t begin, size_t end) {
  if (to.kind != from.kind) throw std::logic_error("the cells of one column differ in kind");
  const auto copy = [&](auto& target, const auto& source) {
    if (!source.empty()) target.insert(target.end(), source.begin() + begin, source.begin() + end);
  };
  if (!from.absent.empty()) to.absent.resize(to.integers.size());
  copy(to.absent, from.absent);
  copy(to.integers, from.integers);
  copy(to.reals, from.reals);
  copy(to.texts, from.texts);
  if (!to.absent.empty()) to.absent.resize(to.integers.size());
}

int64_t bytes_held(std::span<const Cells> columns) {
  size_t bytes = 0;
  for (const Cells& cells : columns) {
    bytes += (cells.integers.size() + cells.reals.size()) * sizeof(double);
    for (const std::string& text : cells.texts) bytes += sizeof(std::string) + text.size();
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace coppice
