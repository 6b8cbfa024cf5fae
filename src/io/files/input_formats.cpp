#include "io/files/input_formats.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"
#include "io/csv/csv_table.h"
#include "io/files/input_union.h"
#include "io/files/text_format.h"
#include "io/hdf5/hdf5_files.h"
#include "io/hdf5_api/file.h"
#include "io/libsvm/libsvm_table.h"
#include "io/parquet/arrow_files.h"
#include "io/parquet/parquet_files.h"
#include "io/text/foreign_formats.h"
#include "table/table_parts.h"

namespace coppice {
namespace {

std::string head_of(const FoundFile& file) {
  std::ifstream stream(file.path, std::ios::binary);
  if (!stream) throw InputError("cannot read {}: {}", file.path, std::generic_category().message(errno));
  std::string head(4096, '\0');
  head.resize(stream.read(head.data(), std::ssize(head)).gcount());
  return head;
}

bool is_named_as(const FoundFile& file, std::initializer_list<std::string_view> extensions) {
  const std::string extension = lower_case(std::filesystem::path(file.path).extension().string());
  return std::ranges::count(extensions, extension) > 0;
}

bool is_named_as_binary_table(const FoundFile& file) {
  return is_named_as(file,
                     {".parquet", ".pq", ".h5", ".hdf5", ".hdf", ".arrow", ".arrows", ".feather", ".ipc"});
}

// An empty text is a table with no rows. These formats are never empty unless their writer died.
void check_may_be_empty(const FoundFile& file) {
  if (!is_named_as_binary_table(file) && !is_named_as(file, {".gz", ".zst", ".bz2", ".xz", ".zip"})) return;
  throw InputError("{} has no bytes, so it was never finished; copy or write it again", file.name);
}

// Collective. What a failed download leaves, such as "404: Not Found", would pass for a header without rows.
void check_no_stumps(Comm& comm, std::span<const FoundFile> files, const FileTables& tables) {
  for_each_inspected(comm, files, [&](size_t index) {
    if (files[index].format != FileFormat::csv || !is_named_as_binary_table(files[index])) return;
    Log said_later;
    if (has_rows(tables[index]->catalog(said_later))) return;
    throw InputError("{} is not Parquet, Arrow or HDF5, but {} of text without rows; copy or write it again",
                     files[index].name, count_text(files[index].bytes, "byte"));
  });
}

// The file format, which Feather is too, or a stream.
bool starts_as_arrow(std::string_view head) {
  return starts_binary_with(head, "ARROW1") || starts_binary_with(head, "\xff\xff\xff\xff") ||
         starts_binary_with(head, "FEA1");
}

FileFormat format_of(const Reading& reading, const FoundFile& file) {
  const std::string head = head_of(file);
  if (starts_binary_with(head, "PAR1")) return FileFormat::parquet;
  if (starts_as_arrow(head)) return FileFormat::arrow;
  if (hdf5::is_hdf5(file.path)) return FileFormat::hdf5;
  if (head.empty()) check_may_be_empty(file);
  return text_format_of(reading, file);
}

DescribeFiles* reader_of(FileFormat format) {
  switch (format) {
    case FileFormat::hdf5:
      return describe_hdf5_files;
    case FileFormat::parquet:
      return describe_parquet_files;
    case FileFormat::arrow:
      return describe_arrow_files;
    case FileFormat::csv:
      return describe_csv_files;
    case FileFormat::libsvm:
      return describe_libsvm_files;
  }
  throw std::logic_error("a file has no format");
}

}  // namespace

void find_formats(const Reading& reading, std::span<FoundFile> files) {
  std::vector<int64_t> formats(files.size());
  for_each_inspected(reading.comm, files, [&](size_t index) {
    const FoundFile& file = files[index];
    const FileFormat format = reading.data.format ? *reading.data.format : format_of(reading, file);
    if (!file.group.empty() && format != FileFormat::hdf5) {
      throw InputError("{}: only an HDF5 file has groups; leave out :{}", file.name, file.group);
    }
    formats[index] = static_cast<int64_t>(format);
  });
  reading.comm.max(formats);
  for (size_t index = 0; index < files.size(); ++index) {
    files[index].format = static_cast<FileFormat>(formats[index]);
  }
}

FileTables describe_files(const Reading& reading, std::span<const FoundFile> files,
                          const ColumnHints& hints) {
  FileTables tables(files.size());
  for (const FileFormat format :
       {FileFormat::hdf5, FileFormat::parquet, FileFormat::arrow, FileFormat::csv, FileFormat::libsvm}) {
    std::vector<FoundFile> alike;
    std::ranges::copy_if(files, std::back_inserter(alike),
                         [&](const FoundFile& file) { return file.format == format; });
    if (alike.empty()) continue;
    const FileTables described = reader_of(format)(reading, alike, hints);
    for (size_t index = 0, next = 0; index < files.size(); ++index) {
      if (files[index].format == format) tables[index] = described.at(next++);
    }
  }
  check_no_stumps(reading.comm, files, tables);
  return tables;
}

}  // namespace coppice
