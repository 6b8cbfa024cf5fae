#include "io/write/table_writer.h"

#include <cerrno>
#include <system_error>

#include "base/atomic_file.h"
#include "base/error.h"
#include "io/write/column_file.h"
#include "io/write/csv.h"
#include "kernels/api/portable.h"

namespace coppice {
namespace {

class CsvWriter : public TableWriter {
 public:
  CsvWriter(const std::filesystem::path& path, std::span<const OutputColumn> columns) : file_(path) {
    std::vector<Cells> names;
    for (const OutputColumn& column : columns)
      names.push_back({.kind = CellKind::text, .texts = {column.name}});
    append_line(text_, names, 0);
  }

  void write(std::span<const Cells> columns) override {
    constexpr size_t write_bytes = 1 << 20;
    for (size_t row = 0; row < columns[0].size(); ++row) {
      append_line(text_, columns, row);
      if (text_.size() >= write_bytes) flush();
    }
  }

  void write_batch(const RowBatch& batch) override {
    flush();
    file_.write(batch.lines());
  }

  void finish() override {
    flush();
    file_.commit();
  }

 private:
  void flush() {
    file_.write(text_);
    text_.clear();
  }

  AtomicFile file_;
  std::string text_;
};

// Gathers rows into groups of a bounded size.
class ColumnWriter : public TableWriter {
 public:
  ColumnWriter(const std::filesystem::path& path, TableFormat format, std::span<const OutputColumn> columns,
               int64_t group_bytes)
      : path_(path), file_(path), group_bytes_(group_bytes) {
    for (const OutputColumn& column : columns) group_.push_back({.kind = column.kind});
    const auto create = format == TableFormat::h5 ? create_hdf5_columns : create_parquet_columns;
    reporting([&] { columns_ = create(file_.temporary_path(), columns); });
  }

  void write(std::span<const Cells> columns) override {
    const size_t rows = columns.empty() ? 0 : columns[0].size();
    if (rows == 0) return;
    const int64_t row_bytes = bytes_held(columns) / static_cast<int64_t>(rows);
    for (size_t begin = 0; begin < rows;) {
      const size_t count = std::min<size_t>(rows - begin, divide_up(group_bytes_ - bytes_, row_bytes));
      for (size_t c = 0; c < group_.size(); ++c) append_rows(group_[c], columns[c], begin, begin + count);
      begin += count;
      bytes_ += static_cast<int64_t>(count) * row_bytes;
      if (bytes_ >= group_bytes_) flush();
    }
  }

  void write_batch(const RowBatch& batch) override { write(batch.columns()); }

  void finish() override {
    flush();
    reporting([&] { columns_->close(); });
    file_.commit();
  }

 private:
  void flush() {
    if (bytes_ > 0) reporting([&] { columns_->write_group(group_); });
    for (Cells& cells : group_) cells = {.kind = cells.kind};
    bytes_ = 0;
  }

  template <class Work>
  void reporting(const Work& work) const {
    errno = 0;
    try {
      work();
    } catch (const std::exception& error) {
      const int cause = errno != 0 ? errno : EIO;
      throw std::system_error(cause, std::generic_category(),
                              fmt::format("cannot write {} ({})", path_.string(), error.what()));
    }
  }

  std::filesystem::path path_;
  AtomicFile file_;
  int64_t group_bytes_;
  std::unique_ptr<ColumnFile> columns_;
  std::vector<Cells> group_;
  int64_t bytes_ = 0;
};

}  // namespace

void check_can_write(TableFormat format) {
  if (format != TableFormat::parquet || create_parquet_columns != nullptr) return;
  throw InputError(
      "this coppice was built without Apache Arrow, so it cannot write Parquet; write .csv or .h5, or run "
      "scripts/setup and build again");
}

std::unique_ptr<TableWriter> open_table_writer(const std::filesystem::path& path, TableFormat format,
                                               const std::vector<OutputColumn>& columns,
                                               int64_t group_bytes) {
  check_can_write(format);
  if (format == TableFormat::csv) return std::make_unique<CsvWriter>(path, columns);
  return std::make_unique<ColumnWriter>(path, format, columns, group_bytes);
}

}  // namespace coppice
