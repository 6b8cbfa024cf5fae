#include "io/text/foreign_formats.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "io/source/catalog.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view fix;
};

constexpr std::string_view resave = "load it and save it as Parquet, CSV or HDF5";
constexpr std::string_view recompress = "unpack it, or compress it with gzip or zstd";
constexpr std::string_view to_netcdf4 = "convert it with nccopy -k nc4";

// No column's name starts with one of these by chance.
constexpr auto foreign_formats = std::to_array<ForeignFormat>({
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
    {"\x04\x22\x4d\x18", "compressed with LZ4", recompress},
    {"7z\xbc\xaf", "a 7-Zip archive", recompress},
    {"Rar!\x1a\x07", "a RAR archive", recompress},
    {"\x1f\x9d", "compressed with compress (.Z)", recompress},
    {"\x89HDF", "HDF5 that is compressed as a whole or was declared as text", "give the plain file"},
    {"PAR1\x15", "Parquet that is compressed as a whole or was declared as text", "give the plain file"},
    {"{\"", "JSON", resave},
    {"[{", "JSON", resave},
    {"<?xml", "XML", resave},
    {"<!DOCTYPE", "a web page", "if it was downloaded, fetch the data itself"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
});

std::optional<ForeignFormat> foreign_format_of(std::string_view head) {
  const auto has_at = [&](size_t offset, std::string_view text) {
    return head.size() > offset && head.substr(offset).starts_with(text);
  };
  if (has_at(257, "ustar\0"sv) || has_at(257, "ustar  \0"sv))
    return ForeignFormat{"", "a tar archive", "unpack it"};
  if (starts_binary_with(head, "ORC")) return ForeignFormat{"", "an ORC file", resave};
  for (const ForeignFormat& format : foreign_formats) {
    if (head.starts_with(format.signature)) return format;
  }
  return std::nullopt;
}

}  // namespace

bool starts_binary_with(std::string_view head, std::string_view signature) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  return head.starts_with(signature) && std::ranges::any_of(head.substr(0, 64), is_control);
}

void refuse_foreign_format(const std::string& name, std::string_view head) {
  if (const auto format = foreign_format_of(head))
    throw InputError("{} is {}; {}", name, format->name, format->fix);
}

void require_one_member(const std::string& name, std::span<const std::string> members) {
  const auto has = [&](std::string_view start, std::string_view end) {
    return std::ranges::any_of(members, [&](const std::string& member) {
      return member.starts_with(start) && member.ends_with(end);
    });
  };
  if (has("xl/", "")) throw InputError("{} is an Excel workbook (.xlsx); save the sheet as CSV", name);
  if (has("mimetype", "") && has("content.xml", ""))
    throw InputError("{} is an OpenDocument file (.ods); save the sheet as CSV", name);
  if (has("", ".npy"))
    throw InputError("{} is a NumPy archive (.npz); store its arrays in an HDF5 file, with h5py", name);
  if (members.empty())
    throw InputError("{} is a zip archive that holds no file; copy or write it again", name);
  if (members.size() > 1) {
    throw InputError("{} is a zip archive of {} ({}); unzip it, and name the files that hold the table", name,
                     count_text(std::ssize(members), "file"), some_names(members));
  }
}

}  // namespace coppice
