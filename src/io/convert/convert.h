// Any input as one HDF5 table.
#pragma once

#include <filesystem>

#include "table/input.h"

namespace coppice {

struct ConvertedTable {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t bytes = 0;
};

bool is_converted_table(const std::filesystem::path& path);

// Collective. Reads the rows to find each column's form, and again to write it. Only rank 0 needs the folder
// of `path`. Throws InputError or Stopped on all ranks.
ConvertedTable convert_table(const Reading& reading, const Input& input, const std::filesystem::path& path);

}  // namespace coppice
