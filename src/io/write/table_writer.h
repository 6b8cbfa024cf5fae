// Writes a table from one process, some rows at a time, in any of the output formats.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "base/measure.h"
#include "config/job.h"
#include "io/write/row_batch.h"

namespace coppice {

struct OutputColumn {
  std::string name;
  CellKind kind = CellKind::float64;
  Measure measure;  // if its text is time_text's, which Parquet stores as times again
};

// The file appears whole at `finish`, or not at all. Calls throw std::system_error if the system refuses.
class TableWriter {
 public:
  TableWriter() = default;
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  virtual ~TableWriter() = default;

  virtual void write(std::span<const Cells> columns) = 0;  // of one length
  virtual void write_batch(const RowBatch& batch) = 0;     // made for this format
  virtual void finish() = 0;
};

// Throws InputError if the program was built without what the format needs.
void check_can_write(TableFormat format);

// The cells that it is given must have their columns' kinds. Throws as check_can_write does.
// HDF5 and Parquet hold `group_bytes` of rows before they write them.
std::unique_ptr<TableWriter> open_table_writer(const std::filesystem::path& path, TableFormat format,
                                               const std::vector<OutputColumn>& columns,
                                               int64_t group_bytes = 64 << 20);

}  // namespace coppice
