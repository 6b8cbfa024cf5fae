// The other files that hold an HDF5 file's data: behind external links, virtual datasets and external
// storage.
#pragma once

#include <string>
#include <vector>

#include "io/hdf5_api/handle.h"

namespace coppice::hdf5 {

// Where HDF5 cannot get at a dataset's sources, it reads zeros or the fill value without a word. This throws
// hdf5::Error instead. The sources stay readable while the handles are kept.
std::vector<Handle> hold_sources(const Handle& dataset);

// Those that are there, at any depth. Empty for a file that is not HDF5.
std::vector<std::string> files_behind(const std::string& path);

}  // namespace coppice::hdf5
