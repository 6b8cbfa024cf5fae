#include "base/error.h"
#include "text_table/text_files.h"

namespace coppice {

FileFormat text_format_of(const std::string&, const std::string&, const CsvSpec&) { return FileFormat::csv; }

FileTables describe_csv_files(const Reading&, std::span<const FoundFile> files, const ColumnHints&) {
  throw InputError("{}: this version reads HDF5 only", files[0].name);
}

FileTables describe_libsvm_files(const Reading&, std::span<const FoundFile> files, const ColumnHints&) {
  throw InputError("{}: this version reads HDF5 only", files[0].name);
}

}  // namespace coppice
