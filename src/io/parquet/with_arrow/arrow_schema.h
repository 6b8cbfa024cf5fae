// What Arrow's types and pandas' metadata say of columns, beyond how their values are stored.
#pragma once

#include <map>
#include <string>

#include "base/measure.h"

namespace arrow {
class DataType;
class KeyValueMetadata;
}  // namespace arrow

namespace coppice {

Measure measure_of(const arrow::DataType& type);

struct PandasColumn {
  bool is_index = false;
  bool is_category = false;
  bool is_duration = false;
};

// By the name of the field. `metadata` may be null, or lack pandas' entry.
std::map<std::string, PandasColumn> pandas_columns(const arrow::KeyValueMetadata* metadata);

}  // namespace coppice
