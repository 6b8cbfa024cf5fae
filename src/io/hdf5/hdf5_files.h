// HDF5 files as tables.
#pragma once

#include "io/source/file_table.h"

namespace coppice {

DescribeFiles describe_hdf5_files;

}  // namespace coppice
