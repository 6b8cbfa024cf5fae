// Sees a group of an HDF5 file as a table: which columns it has, and where each is stored.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "data/input_files.h"
#include "data/table.h"
#include "hdf5/handle.h"
#include "source/catalog.h"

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
  bool is_empty = false;            // it holds no numbers, so it need not have the right columns
};

// The columns that `request` names show which axis counts rows. Throws InputError.
Hdf5Layout read_layout(const InputFile& file, const TableRequest& request, Log& log);

}  // namespace coppice
