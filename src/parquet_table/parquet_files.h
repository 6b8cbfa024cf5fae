// Parquet files as tables.
#pragma once

#include <optional>

#include "source/file_table.h"

namespace coppice {

DescribeFiles describe_parquet_files;

// Not collective. The one that describe_parquet_files gives for this file.
std::shared_ptr<const FileTable> parquet_table(const std::string& path, const std::string& name,
                                               bool unpack_bits = false);

std::optional<std::string> arrow_version();  // none if the program was built without Arrow

}  // namespace coppice
