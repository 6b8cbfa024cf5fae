// Sees a group of an HDF5 file as a table: which columns it has, and where each is stored.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "hdf5/handle.h"
#include "source/file_table.h"

namespace coppice {

// A column's place in its dataset.
struct ColumnPlace {
  std::size_t field = 0;
  std::int64_t index = 0;   // along the axis that does not count rows
  bool transposed = false;  // the second axis counts rows
};

struct Hdf5Layout {
  std::string file;
  hdf5::Handle group;
  Catalog catalog;
  std::vector<ColumnPlace> places;  // beside the catalog's columns
};

// The columns that `hints` names show which axis counts rows. Throws InputError.
Hdf5Layout read_layout(const FoundFile& file, const ColumnHints& hints, Log& log);

}  // namespace coppice
