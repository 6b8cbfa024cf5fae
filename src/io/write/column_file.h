// The formats that store columns, and so want many rows at a time.
#pragma once

#include "io/write/table_writer.h"

namespace coppice {

// A failure is a std::exception of any type.
class ColumnFile {
 public:
  ColumnFile() = default;
  ColumnFile(const ColumnFile&) = delete;
  ColumnFile& operator=(const ColumnFile&) = delete;
  virtual ~ColumnFile() = default;

  virtual void write_group(std::span<const Cells> columns) = 0;  // of at least one row
  virtual void close() = 0;
};

std::unique_ptr<ColumnFile> create_hdf5_columns(const std::string& path,
                                                std::span<const OutputColumn> columns);

// Null in a program that was built without Arrow.
extern std::unique_ptr<ColumnFile> (*const create_parquet_columns)(const std::string& path,
                                                                   std::span<const OutputColumn> columns);

}  // namespace coppice
