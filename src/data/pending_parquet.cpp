#include "base/error.h"
#include "parquet_table/parquet_files.h"

namespace coppice {

FileTables describe_parquet_files(const Reading&, std::span<const FoundFile> files, const ColumnHints&) {
  throw InputError("{}: this version reads HDF5 only", files[0].name);
}

}  // namespace coppice
