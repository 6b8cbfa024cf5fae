#include "io/write/column_file.h"

namespace coppice {

decltype(create_parquet_columns) create_parquet_columns = nullptr;

}  // namespace coppice
