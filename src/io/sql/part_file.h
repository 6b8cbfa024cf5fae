// One input file as the Parquet file that DuckDB reads: itself, or a copy made by our own readers.
#pragma once

#include <atomic>
#include <filesystem>

#include "io/sql/part_view.h"
#include "io/sql/sql_step.h"

namespace coppice {

// In the scratch folder.
std::string part_file_name(size_t file);

// Parquet files are linked into the scratch folder, Arrow files are rewritten there, and DuckDB is asked for
// their columns, which may be decimals, lists or structs. The script leaves its answer for
// `described_columns`.
void place_as_parquet(const FoundFile& file, const std::filesystem::path& path,
                      const std::atomic<bool>& cancelled);
std::string describing_script(size_t file);
std::vector<PartColumn> described_columns(const std::filesystem::path& scratch, size_t file,
                                          const Catalog& catalog, SqlDurations durations);

// For the other formats: the columns of the copy, and the copy.
std::vector<PartColumn> copied_columns(const FoundFile& file, const FileTable& table, const DataSpec& data);
void copy_to_parquet(const FileTable& table, std::span<const PartColumn> columns,
                     const std::filesystem::path& path, const std::atomic<bool>& cancelled);

}  // namespace coppice
