#include "io/hdf5/hdf5_files.h"

#include <cstdlib>

#include "io/hdf5/hdf5_layout.h"
#include "io/hdf5/hdf5_source.h"

namespace coppice {
namespace {

// Locks fail on some cluster file systems. Only this variable also covers the files that HDF5 opens by
// itself, behind links and virtual datasets. It is set before there are threads.
[[maybe_unused]] const int locks_turned_off = setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);

class Hdf5Table final : public FileTable {
 public:
  Hdf5Table(FoundFile file, std::shared_ptr<const Hdf5Options> options)
      : file_(std::move(file)), options_(std::move(options)) {}

  Catalog catalog(Log& log) const override { return read_layout(file_, *options_, log).catalog; }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    Log said_already;
    return open_hdf5_source(read_layout(file_, *options_, said_already), request);
  }

 private:
  FoundFile file_;
  std::shared_ptr<const Hdf5Options> options_;
};

}  // namespace

FileTables describe_hdf5_files(const Reading& reading, std::span<const FoundFile> files,
                               const ColumnHints& hints) {
  const auto shared = std::make_shared<const Hdf5Options>(
      Hdf5Options{hints, reading.data.unpack_bits, reading.data.transpose});
  FileTables tables;
  tables.reserve(files.size());
  for (const FoundFile& file : files) {
    tables.push_back(file.is_here() ? std::make_shared<Hdf5Table>(file, shared) : nullptr);
  }
  return tables;
}

}  // namespace coppice
