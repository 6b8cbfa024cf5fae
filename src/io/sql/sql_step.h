// data.sql_per_file: one DuckDB query for each file, on a rank that has it.
#pragma once

#include "io/source/file_table.h"

namespace coppice {

struct SqlResults {
  // Parquet, one for each file and in their order, with that file's name. Its holders are the ranks that can
  // see the result.
  std::vector<FoundFile> files;
  std::vector<std::string> query_files;  // the other files that the queries opened on this rank
  std::shared_ptr<void> scratch;         // the last copy removes what this rank wrote
};

// How a query sees Parquet's durations. A model that records no quantities was trained on their ticks.
enum class SqlDurations : uint8_t { intervals, ticks };

// Collective. `tables` lie beside `files`, and were described with ColumnHints::for_sql. Throws InputError on
// all ranks.
SqlResults run_sql_step(const Reading& reading, std::span<const FoundFile> files, const FileTables& tables,
                        SqlDurations durations);

}  // namespace coppice
