#include "text_table/foreign_formats.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"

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
    {"\xfd\x37\x7a\x58\x5a", "compressed with xz", unpack},
    {"\x04\x22\x4d\x18", "compressed with LZ4", unpack},
    {"7z\xbc\xaf", "a 7-Zip archive", unpack},
    {"\x1f\x8b", "compressed twice", "unpack it"},
    {"\x89HDF", "HDF5 that is compressed as a whole or was declared as text", "give the plain file"},
    {"PAR1\x15", "Parquet that is compressed as a whole or was declared as text", "give the plain file"},
    {"{\"", "JSON", resave},
    {"[{", "JSON", resave},
    {"<?xml", "XML", resave},
    {"<!DOCTYPE", "a web page", "if it was downloaded, fetch the data itself"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
    {"\xff\xfe\0\0"sv, "UTF-32 text", "save it as UTF-8"},
    {"\0\0\xfe\xff"sv, "UTF-32 text", "save it as UTF-8"},
});

ForeignFormat format_of_zip(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  if (has("[Content_Types].xml") || has("xl/") || has("docProps/")) {
    return {"", "an Excel workbook (.xlsx)", "save the sheet as CSV"};
  }
  if (has(".npy")) return {"", "a NumPy archive (.npz)", "store its arrays in an HDF5 file, with h5py"};
  return {"", "a zip archive", "unzip it or, if it is an Excel workbook, save the sheet as CSV"};
}

std::optional<ForeignFormat> foreign_format_of(std::string_view head) {
  const auto has_at = [&](size_t offset, std::string_view text) {
    return head.size() > offset && head.substr(offset).starts_with(text);
  };
  if (head.starts_with("PK\x03\x04")) return format_of_zip(head);
  if (has_at(257, "ustar\0"sv) || has_at(257, "ustar  \0"sv))
    return ForeignFormat{"", "a tar archive", "unpack it"};
  if (head.starts_with("BZh") && has_at(4, "1AY&SY"))
    return ForeignFormat{"", "compressed with bzip2", unpack};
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

}  // namespace coppice
