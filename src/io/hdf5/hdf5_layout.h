// Sees a group of an HDF5 file as a table: which columns it has, and where each is stored.
#pragma once

#include <string>
#include <vector>

#include "io/hdf5/hdf5_entry.h"
#include "io/source/file_table.h"

namespace coppice {

struct ColumnPlace {
  std::size_t entry = 0;
  std::size_t field = 0;
  std::int64_t index = 0;   // along the axis that does not count rows
  bool transposed = false;  // the second axis counts rows
};

struct Hdf5Layout {
  std::string file;
  hdf5::Handle group;
  std::vector<Hdf5Entry> entries;
  Catalog catalog;
  std::vector<ColumnPlace> places;  // beside the catalog's columns
};

// What the job says of the files.
struct Hdf5Options {
  ColumnHints hints;  // the columns that they name show which axis counts rows
  bool unpack_bits = false;
  std::optional<bool> transpose;
};

// Throws InputError.
Hdf5Layout read_layout(const FoundFile& file, const Hdf5Options& options, Log& log);

}  // namespace coppice
