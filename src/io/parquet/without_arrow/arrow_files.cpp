#include "io/parquet/arrow_files.h"

#include "base/error.h"

namespace coppice {

std::unique_ptr<StoredParquet> open_stored_arrow(const std::string& /*path*/, const std::string& name) {
  throw InputError(
      "{} is an Arrow file, and this coppice was built without Apache Arrow; run scripts/setup and build "
      "again, or give the data as HDF5",
      name);
}

bool copy_arrow_to_parquet(const std::string& path, const std::string& name,
                           const std::string& /*parquet_path*/, const std::atomic<bool>& /*cancelled*/) {
  return open_stored_arrow(path, name) != nullptr;
}

}  // namespace coppice
