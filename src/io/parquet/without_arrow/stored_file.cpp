#include "io/parquet/stored_file.h"

#include "base/error.h"
#include "io/parquet/parquet_files.h"

namespace coppice {

std::optional<std::string> arrow_version() { return std::nullopt; }

std::unique_ptr<StoredParquet> open_stored_parquet(const std::string& /*path*/, const std::string& name) {
  throw InputError(
      "{} is a Parquet file, and this coppice was built without Apache Arrow; run scripts/setup and build "
      "again, or give the data as HDF5",
      name);
}

}  // namespace coppice
