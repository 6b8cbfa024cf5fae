#include "io/sql/part_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>

#include "base/text.h"
#include "io/parquet/arrow_files.h"
#include "io/sql/duckdb.h"
#include "io/write/table_writer.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// By CellKind.
constexpr std::array sql_types = {"BOOLEAN", "BIGINT", "UBIGINT", "FLOAT", "DOUBLE", "VARCHAR"};

std::string description_name(size_t file) { return fmt::format("columns-{}.txt", file); }

// DuckDB would take names that differ only in case for one.
std::string copied_name(size_t column) { return fmt::format("c{}", column); }

// pandas, R and LIBSVM give these. An index that its owner has named is there for the query.
bool is_nameless_index(const CatalogColumn& column) {
  const std::string_view name = column.name;
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return column.is_index && (name.starts_with("__") || name == "qid" || stem == "column");
}

// Parquet has no durations, so DuckDB sees their ticks.
void read_as_duration(PartColumn& column, TimeUnit unit, SqlDurations durations) {
  if (column.type.starts_with("TIME")) {  // fastparquet's way, which DuckDB takes for a time of day
    if (durations == SqlDurations::ticks) return;
    column.expression = fmt::format("epoch_us({}::TIME)", column.expression);
    unit = TimeUnit::microsecond;
  }
  const int64_t per_day = ticks_per_day(unit);
  const int64_t microseconds_per_day = ticks_per_day(TimeUnit::microsecond);
  if (durations == SqlDurations::ticks) {
    column.type = fmt::format("BIGINT /* of {} a day */", per_day);  // which fits no other unit
    return;
  }
  column.type = "INTERVAL";
  column.expression =
      per_day > microseconds_per_day
          ? fmt::format("to_microseconds({} // {})", column.expression, per_day / microseconds_per_day)
          : fmt::format("to_microseconds({} * {})", column.expression, microseconds_per_day / per_day);
}

// Our readers give all of these as days.
void read_as_time(PartColumn& column, Quantity quantity, bool is_day) {
  const std::string microseconds = fmt::format("TRY_CAST({} * 864e8 AS BIGINT)", column.expression);
  if (quantity == Quantity::date) {
    column.type = is_day ? "DATE" : "TIMESTAMP";
    column.expression = fmt::format("make_timestamp({})", microseconds);
  } else {
    column.type = quantity == Quantity::time ? "TIME" : "INTERVAL";
    column.expression = fmt::format("{}to_microseconds({})",
                                    quantity == Quantity::time ? "TIME '00:00:00' + " : "", microseconds);
  }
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

void place_as_parquet(const FoundFile& file, const fs::path& path, const std::atomic<bool>& cancelled) {
  if (file.format == FileFormat::parquet) return fs::create_symlink(fs::absolute(file.path), path);
  if (!copy_arrow_to_parquet(file.path, file.name, path, cancelled)) throw Cancelled();
}

std::vector<PartColumn> described_columns(const fs::path& scratch, size_t file, const Catalog& catalog,
                                          SqlDurations durations) {
  std::map<std::string, const CatalogColumn*> by_name;
  std::vector<const CatalogColumn*> inner_durations;
  for (const CatalogColumn& column : catalog.columns()) {
    by_name[column.name] = &column;
    if (column.measure.quantity == Quantity::duration && column.dataset != column.name)
      inner_durations.push_back(&column);
  }
  std::vector<PartColumn> columns;
  std::ifstream description(scratch / description_name(file));
  std::string name;
  std::string type;
  bool is_blank = false;
  while (description >> name >> type >> is_blank) {
    name = from_hexadecimal(name);
    PartColumn column{name, from_hexadecimal(type), sql_name(name), is_blank};
    const auto holds = [&](const CatalogColumn* inner) {
      return (inner->dataset + ".").starts_with(name + ".");
    };
    if (const CatalogColumn* known = by_name[name]) {
      if (is_nameless_index(*known)) continue;
      column.is_index = known->is_index;
      column.is_category = known->is_category;
      if (known->measure.quantity == Quantity::duration)
        read_as_duration(column, known->measure.unit, durations);
    } else if (durations == SqlDurations::intervals && std::ranges::any_of(inner_durations, holds)) {
      column.expression =
          sql_refusal(column.expression,
                      fmt::format("the column {} has durations in a list or struct, whose unit SQL cannot "
                                  "see; store them as columns of their own",
                                  in_quotes(name)));
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<PartColumn> copied_columns(const FoundFile& file, const FileTable& table, const DataSpec& data) {
  Log unheard;
  const Catalog catalog = table.catalog(unheard);
  ColumnRequest request;
  std::vector<const CatalogColumn*> known;
  for (const size_t position : catalog.readable(data.label)) {
    const CatalogColumn& column = catalog.columns()[position];
    const bool is_of_to_hdf = column.is_index && column.name == "index";
    if (is_nameless_index(column) || is_of_to_hdf || column.name.empty()) continue;
    request.exact.push_back(column.name);
    known.push_back(&column);
  }
  if (request.exact.empty()) return {};

  const std::unique_ptr<RowSource> source = table.open(request);
  std::vector<PartColumn> columns;
  for (size_t index = 0; index < request.exact.size(); ++index) {
    PartColumn column{request.exact[index],   sql_types.at(static_cast<size_t>(source->kind(index))),
                      copied_name(index),     source->shape().rows == 0,
                      known[index]->is_index, known[index]->is_category};
    if (const Measure measure = known[index]->measure; measure.quantity != Quantity::number) {
      read_as_time(column, measure.quantity,
                   file.format == FileFormat::csv ? is_declared_as_day(column.name, data.csv)
                                                  : measure.unit == TimeUnit::day);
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
