#include "sql/part_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "sql/duckdb.h"
#include "table_writer/table_writer.h"
#include "text_table/column_types.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// By CellKind.
constexpr std::array sql_types = {"BOOLEAN", "BIGINT", "UBIGINT", "FLOAT", "DOUBLE", "VARCHAR"};

std::string description_name(size_t file) { return fmt::format("columns-{}.txt", file); }

// DuckDB would take names that differ only in case for one.
std::string copied_name(size_t column) { return fmt::format("c{}", column); }

std::string from_hexadecimal(const std::string& digits) {
  std::string text;
  for (size_t at = 0; at + 1 < digits.size(); at += 2) {
    text += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  }
  return text;
}

// The format decides, because the values of one file cannot speak for the others.
bool is_declared_as_day(const std::string& name, const CsvSpec& csv) {
  const ColumnType* declared = declared_type(csv, name);
  if (declared == nullptr) return false;
  return std::ranges::none_of(std::string_view("HIMSTRs"), [&](char field) {
    return declared->date_format.find({'%', field}) != std::string::npos;
  });
}

// Stretches of at most `most` rows, each within one piece.
std::vector<RowRange> stretches_of(const RowSource& source, int64_t most) {
  const SourceShape shape = source.shape();
  std::vector<int64_t> starts = source.piece_starts();
  if (starts.empty()) starts.push_back(0);
  starts.push_back(shape.rows);
  std::vector<RowRange> stretches;
  for (size_t piece = 0; piece + 1 < starts.size(); ++piece) {
    for (int64_t row = starts[piece]; row < starts[piece + 1]; row += most) {
      stretches.push_back({row, std::min(row + most, starts[piece + 1])});
    }
  }
  return stretches;
}

}  // namespace

std::string part_file_name(size_t file) { return fmt::format("input-{}.parquet", file); }

std::string describing_script(size_t file) {
  constexpr std::string_view script = R"sql(
SET VARIABLE blank = (SELECT coalesce(list(name), []) FROM (
  SELECT name FROM parquet_schema('{0}{1}') WHERE logical_type LIKE 'Null%'
  UNION ALL
  SELECT path_in_schema FROM parquet_metadata('{0}{1}') GROUP BY path_in_schema
  HAVING bool_and(stats_null_count IS NOT DISTINCT FROM num_values)));
COPY (SELECT hex(column_name), hex(column_type), list_contains(getvariable('blank'), column_name)::INTEGER
      FROM (DESCRIBE FROM read_parquet('{0}{1}'))) TO '{0}{2}' (FORMAT csv, HEADER false, DELIMITER ' ');
)sql";
  return fmt::format(script, script_folder, part_file_name(file), description_name(file));
}

std::vector<PartColumn> described_columns(const fs::path& scratch, size_t file, const Catalog& catalog) {
  std::set<std::string> indices;
  for (const CatalogColumn& column : catalog.columns()) {
    if (column.is_index) indices.insert(column.name);
  }
  std::vector<PartColumn> columns;
  std::ifstream description(scratch / description_name(file));
  std::string name;
  std::string type;
  bool is_blank = false;
  while (description >> name >> type >> is_blank) {
    name = from_hexadecimal(name);
    if (indices.contains(name)) continue;
    columns.push_back({name, from_hexadecimal(type), sql_name(name), is_blank});
  }
  return columns;
}

std::vector<PartColumn> copied_columns(const FoundFile& file, const FileTable& table, const DataSpec& data) {
  Log unheard;
  const Catalog catalog = table.catalog(unheard);
  ColumnRequest request;
  std::vector<bool> are_dates;
  for (const size_t position : catalog.readable(data.label)) {
    const CatalogColumn& column = catalog.columns()[position];
    if (column.is_index || column.name.empty()) continue;
    request.exact.push_back(column.name);
    are_dates.push_back(column.measure.quantity == Quantity::date);
  }
  if (request.exact.empty()) return {};

  const std::unique_ptr<RowSource> source = table.open(request);
  std::vector<PartColumn> columns;
  for (size_t index = 0; index < request.exact.size(); ++index) {
    PartColumn column{request.exact[index], sql_types.at(static_cast<size_t>(source->kind(index))),
                      copied_name(index), source->shape().rows == 0};
    if (are_dates[index]) {
      const bool is_day = file.format == FileFormat::csv && is_declared_as_day(column.name, data.csv);
      column.type = is_day ? "DATE" : "TIMESTAMP";
      column.expression = fmt::format("make_timestamp(TRY_CAST({} * 864e8 AS BIGINT))", column.expression);
    } else if (source->kind(index) == CellKind::text) {
      column.expression = fmt::format("nullif({}, '')", column.expression);
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

void copy_to_parquet(const FileTable& table, std::span<const PartColumn> columns, const fs::path& path,
                     const std::atomic<bool>& cancelled) {
  constexpr int64_t cells_at_once = 1 << 19;
  ColumnRequest request;
  for (const PartColumn& column : columns) request.exact.push_back(column.name);
  const std::unique_ptr<RowSource> source = table.open(request);
  std::vector<OutputColumn> outputs;
  outputs.reserve(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    outputs.push_back({copied_name(index), source->kind(index)});
  }
  const std::unique_ptr<TableWriter> writer = open_table_writer(path, TableFormat::parquet, outputs);
  ReadBuffers buffers;
  std::vector<Cells> cells(columns.size());
  for (const RowRange rows : stretches_of(*source, divide_up(cells_at_once, std::ssize(columns)))) {
    if (cancelled) throw Cancelled();
    for (size_t index = 0; index < cells.size(); ++index)
      cells[index] = source->read_cells(index, rows, buffers);
    writer->write(cells);
  }
  writer->finish();
}

}  // namespace coppice
