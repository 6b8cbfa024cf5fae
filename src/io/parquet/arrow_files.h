// Arrow IPC files and streams, and so Feather, as tables. They go through the same readers as Parquet.
#pragma once

#include <atomic>

#include "io/parquet/stored_file.h"
#include "io/source/file_table.h"

namespace coppice {

DescribeFiles describe_arrow_files;

OpenStored open_stored_arrow;

// With all its types, for the SQL step. False if it was cancelled. Throws InputError.
bool copy_arrow_to_parquet(const std::string& path, const std::string& name, const std::string& parquet_path,
                           const std::atomic<bool>& cancelled);

}  // namespace coppice
