// Parquet files as tables.
#pragma once

#include <optional>

#include "io/source/file_table.h"

namespace coppice {

DescribeFiles describe_parquet_files;

std::optional<std::string> arrow_version();  // none if the program was built without Arrow

}  // namespace coppice
