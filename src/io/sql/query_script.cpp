#include "io/sql/query_script.h"

#include <fmt/ranges.h>

#include <fstream>

#include "io/sql/duckdb.h"

namespace coppice {
namespace {

// The query's columns get types that Parquet holds exactly and that we read. DuckDB would rename the second
// of two alike, and a label's twin would then be a feature.
//
// What Parquet cannot say goes in pandas' metadata. A category that keeps its name and type stays one. So
// does an index, unless the query lists its columns and has no star.
constexpr std::string_view script_pattern = R"sql(
CALL enable_logging('FileSystem', storage = 'memory');
SET VARIABLE file = TRY({path});
CREATE VIEW part AS FROM query({part});
SET VARIABLE coppice_query = {query};
CREATE TEMP TABLE coppice_columns AS
  SELECT column_name, column_type AS type, '"' || replace(column_name, '"', '""') || '"' AS name
  FROM (DESCRIBE FROM query(getvariable('coppice_query')));
SET VARIABLE coppice_result = (
  SELECT 'SELECT ' || string_agg(CASE
      WHEN type = 'HUGEINT' THEN name || '::BIGINT'
      WHEN type = 'UHUGEINT' THEN name || '::UBIGINT'
      WHEN regexp_full_match(type, 'DECIMAL\(\d+,0\)') THEN name || '::BIGINT'
      WHEN regexp_full_match(type, 'DECIMAL\(\d+,\d+\)|BIGNUM') THEN name || '::DOUBLE'
      WHEN regexp_full_match(type, '(DECIMAL\(\d+,\d+\)|U?HUGEINT)\[\d*\]') THEN name || '::DOUBLE[]'
      WHEN regexp_full_match(type, '(?s)ENUM\(.*\)|UUID|BIT|JSON') THEN name || '::VARCHAR'
      WHEN type = 'INTERVAL' THEN 'epoch(' || name || ') / 86400'
      ELSE name END || ' AS ' || name, ', ') || ' FROM query(getvariable(''coppice_query''))'
  FROM coppice_columns);
SELECT error('the result has two columns named ' || min(column_name) || '; leave one out, or rename it')
FROM query('DESCRIBE ' || getvariable('coppice_query')) GROUP BY lower(column_name) HAVING count(*) > 1;
SET VARIABLE coppice_marks = (
  SELECT json_object(
      'index_columns', if(contains(json_serialize_sql(getvariable('coppice_query')), '"class":"STAR"'), [{indices}], []),
      'columns', list(json_object(
          'name', column_name,
          'numpy_type', if(type = 'INTERVAL', 'timedelta', ''),
          'pandas_type', if(type = column_type AND list_contains([{categories}], column_name), 'categorical', ''))))::VARCHAR
  FROM coppice_columns LEFT JOIN (DESCRIBE part) USING (column_name));
SELECT setseed(1 / ({number} + 1));
COPY (FROM query(getvariable('coppice_result'))) TO '{folder}{result}'
  (FORMAT parquet, KV_METADATA {{pandas: getvariable('coppice_marks')}});
COPY (SELECT DISTINCT hex(path) FROM duckdb_logs_parsed('FileSystem') WHERE op = 'OPEN' AND path NOT LIKE '{folder}%')
  TO '{folder}{opened}' (FORMAT csv, HEADER false);
)sql";

std::string opened_name(size_t file) { return fmt::format("opened-{}.txt", file); }

std::string names_with(bool PartColumn::* mark, std::span<const PartColumn> columns) {
  std::vector<std::string> names;
  for (const PartColumn& column : columns) {
    if (column.*mark) names.push_back(sql_text(column.name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string result_name(size_t file) { return fmt::format("result-{}.parquet", file); }

std::string query_script(const std::string& query, size_t file, const std::string& path,
                         const std::string& view, std::span<const PartColumn> columns) {
  return fmt::format(script_pattern, fmt::arg("path", sql_text(path)), fmt::arg("part", sql_text(view)),
                     fmt::arg("query", sql_text(query)), fmt::arg("folder", script_folder),
                     fmt::arg("result", result_name(file)), fmt::arg("opened", opened_name(file)),
                     fmt::arg("number", file),
                     fmt::arg("indices", names_with(&PartColumn::is_index, columns)),
                     fmt::arg("categories", names_with(&PartColumn::is_category, columns)));
}

std::vector<std::string> opened_files(const std::filesystem::path& scratch, size_t file) {
  std::vector<std::string> paths;
  std::ifstream list(scratch / opened_name(file));
  for (std::string digits; list >> digits;) paths.push_back(from_hexadecimal(digits));
  return paths;
}

}  // namespace coppice
