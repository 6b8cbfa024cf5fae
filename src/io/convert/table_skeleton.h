// A table's HDF5 file before its rows are in it.
#pragma once

#include <span>

#include "io/convert/stored_table.h"

namespace coppice {

// The members' names in the file. Their own, unless HDF5 cannot have that or it is taken.
std::vector<std::string> member_links(std::span<const StoredMember> members);

// Gives every array its place, so that writing rows changes no metadata. Throws hdf5::Error.
void write_table_skeleton(const std::string& path, int64_t rows, std::span<const StoredMember> members);

}  // namespace coppice
