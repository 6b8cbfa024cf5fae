// Writes a table from one process, some rows at a time, in any of the output formats.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "config/job.h"
#include "source/cells.h"

namespace coppice {

struct OutputColumn {
  std::string name;
  CellKind kind = CellKind::float64;
};

// The file appears whole at `finish`, or not at all. Calls throw std::system_error if the system refuses.
class TableWriter {
 public:
  TableWriter() = default;
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  virtual ~TableWriter() = default;

  virtual void write(std::span<const Cells> columns) = 0;  // of one length
  virtual void finish() = 0;
};

// Throws InputError if the program was built without what the format needs.
std::unique_ptr<TableWriter> open_table_writer(const std::filesystem::path& path, TableFormat format,
                                               std::vector<OutputColumn> columns);

}  // namespace coppice
