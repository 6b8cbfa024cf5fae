#include "data/input_formats.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "data/input_union.h"
#include "data/table_parts.h"
#include "hdf5/file.h"
#include "hdf5_table/hdf5_files.h"
#include "parquet_table/parquet_files.h"
#include "text_table/text_files.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view fix;
};

constexpr std::string_view resave = "load it and save it as Parquet, CSV or HDF5";
constexpr std::string_view unpack = "unpack it, or compress it with gzip or zstd";
constexpr std::string_view to_netcdf4 = "convert it with nccopy -k nc4";

// Each has a byte that no text would have there, or is too long to be a column's name by chance.
constexpr std::array<ForeignFormat, 21> foreign_formats = {{
    {"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", "save the sheet as CSV"},
    {"\x93NUMPY", "a NumPy array (.npy)", "store it as the dataset X of an HDF5 file, with h5py"},
    {"\x80\x02", "a Python pickle", resave},
    {"\x80\x03", "a Python pickle", resave},
    {"\x80\x04", "a Python pickle", resave},
    {"\x80\x05", "a Python pickle", resave},
    {"ARROW1\0\0"sv, "an Arrow IPC (Feather) file", resave},
    {"\xff\xff\xff\xff", "an Arrow IPC stream", resave},
    {"MATLAB 5.0 MAT-file", "a MATLAB file of before version 7.3", "save it with -v7.3, which is HDF5"},
    {"CDF\x01", "a classic netCDF file", to_netcdf4},
    {"CDF\x02", "a classic netCDF file", to_netcdf4},
    {"CDF\x05", "a classic netCDF file", to_netcdf4},
    {"\x0e\x03\x13\x01", "an HDF4 file", "convert it with h4toh5"},
    {"SQLite format 3\0"sv, "an SQLite database", "export the table as CSV or Parquet"},
    {"Obj\x01", "an Avro file", resave},
    {"PARE\x15", "an encrypted Parquet file", "decrypt it"},
    {"%PDF-1.", "a PDF document", "leave it out of the data's paths"},
    {"BZh91AY&SY", "compressed with bzip2", unpack},
    {"\xfd\x37\x7a\x58\x5a", "compressed with xz", unpack},
    {"\x04\x22\x4d\x18", "compressed with LZ4", unpack},
    {"7z\xbc\xaf", "a 7-Zip archive", unpack},
}};

std::string head_of(const FoundFile& file) {
  std::ifstream stream(file.path, std::ios::binary);
  if (!stream) throw InputError("cannot read {}: {}", file.path, std::generic_category().message(errno));
  std::string head(4096, '\0');
  head.resize(stream.read(head.data(), std::ssize(head)).gcount());
  return head;
}

// For a signature of plain letters: a header may start with them too, but goes on as text.
bool starts_binary_with(std::string_view head, std::string_view signature) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  return head.starts_with(signature) && std::ranges::any_of(head.substr(0, 64), is_control);
}

std::optional<ForeignFormat> foreign_format_of(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  if (head.starts_with("PK\x03\x04")) {
    if (has("[Content_Types].xml") || has("xl/") || has("docProps/")) {
      return ForeignFormat{"", "an Excel workbook (.xlsx)", "save the sheet as CSV"};
    }
    if (has(".npy")) {
      return ForeignFormat{"", "a NumPy archive (.npz)", "store its arrays in an HDF5 file, with h5py"};
    }
    return ForeignFormat{"", "a zip archive", "unzip it"};
  }
  if (head.size() > 262 && head.substr(257, 5) == "ustar" && head[256] == '\0') {
    return ForeignFormat{"", "a tar archive", "unpack it"};
  }
  if (starts_binary_with(head, "ORC")) return ForeignFormat{"", "an ORC file", resave};
  for (const ForeignFormat& format : foreign_formats) {
    if (head.starts_with(format.signature)) return format;
  }
  return std::nullopt;
}

bool is_named_as(const FoundFile& file, std::initializer_list<std::string_view> extensions) {
  const std::string extension = lower_case(std::filesystem::path(file.path).extension().string());
  return std::ranges::count(extensions, extension) > 0;
}

bool is_named_as_binary_table(const FoundFile& file) {
  return is_named_as(file, {".parquet", ".pq", ".h5", ".hdf5", ".hdf"});
}

// An empty text is a table with no rows. These formats are never empty unless their writer died.
void check_may_be_empty(const FoundFile& file) {
  if (!is_named_as_binary_table(file) && !is_named_as(file, {".gz", ".zst", ".bz2"})) return;
  throw InputError("{} has no bytes, so it was never finished; copy or write it again", file.name);
}

// Collective. What a failed download leaves, such as "404: Not Found", would pass for a header without rows.
void check_no_stumps(Comm& comm, std::span<const FoundFile> files, const FileTables& tables) {
  for_each_inspected(comm, files, [&](size_t index) {
    if (files[index].format != FileFormat::csv || !is_named_as_binary_table(files[index])) return;
    Log said_later;
    if (has_rows(tables[index]->catalog(said_later))) return;
    throw InputError("{} is not Parquet or HDF5, but {} of text without rows; copy or write it again",
                     files[index].name, count_text(files[index].bytes, "byte"));
  });
}

FileFormat format_of(const FoundFile& file, const CsvSpec& csv) {
  const std::string head = head_of(file);
  if (starts_binary_with(head, "PAR1")) return FileFormat::parquet;
  if (hdf5::is_hdf5(file.path)) return FileFormat::hdf5;
  if (const auto foreign = foreign_format_of(head)) {
    throw InputError("{} is {}, which coppice does not read; {}", file.name, foreign->name, foreign->fix);
  }
  if (head.empty()) check_may_be_empty(file);
  return text_format_of(file.path, file.name, csv);
}

DescribeFiles* reader_of(FileFormat format) {
  if (format == FileFormat::hdf5) return describe_hdf5_files;
  if (format == FileFormat::parquet) return describe_parquet_files;
  return format == FileFormat::csv ? describe_csv_files : describe_libsvm_files;
}

}  // namespace

void find_formats(const Reading& reading, std::span<FoundFile> files) {
  std::vector<int64_t> formats(files.size());
  for_each_inspected(reading.comm, files, [&](size_t index) {
    const FoundFile& file = files[index];
    const FileFormat format = reading.data.format ? *reading.data.format : format_of(file, reading.data.csv);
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
       {FileFormat::hdf5, FileFormat::parquet, FileFormat::csv, FileFormat::libsvm}) {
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
