// What the columns of a Parquet schema hold.
#pragma once

#include "io/parquet/stored_file.h"

namespace parquet {
class FileMetaData;
}

namespace coppice {

std::vector<ParquetLeaf> describe_leaves(const parquet::FileMetaData& file);

}  // namespace coppice
