// The rows of one HDF5 file.
#pragma once

#include <memory>

#include "io/hdf5/hdf5_layout.h"
#include "io/source/row_source.h"

namespace coppice {

// Throws InputError if a column of `request` is absent or unreadable, or if their lengths differ.
std::unique_ptr<RowSource> open_hdf5_source(const Hdf5Layout& layout, const ColumnRequest& request);

}  // namespace coppice
