// What the columns of a Parquet schema hold.
#pragma once

#include "parquet_table/stored_file.h"

namespace parquet {
class ColumnDescriptor;
}

namespace coppice {

ParquetLeaf describe_leaf(const parquet::ColumnDescriptor& column);

}  // namespace coppice
