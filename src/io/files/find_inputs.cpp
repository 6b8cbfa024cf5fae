#include "io/files/find_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "io/files/input_folders.h"
#include "io/files/input_formats.h"
#include "io/files/input_union.h"
#include "io/source/text_record.h"
#include "io/sql/sql_step.h"
#include "table/open_table.h"
#include "table/table_parts.h"

namespace coppice {
namespace {

void check_count(const DataSpec& data, int64_t found) {
  if (!data.expect_files || *data.expect_files == found) return;
  throw InputError("data.train: the ranks find {}, but data.expect_files is {}; {}",
                   count_text(found, "file"), *data.expect_files,
                   found < *data.expect_files ? "check that every host that holds a part runs a rank"
                                              : "check the paths for files that do not belong");
}

void note_placement(const Reading& reading, const Input& input) {
  std::vector<int64_t> seen(reading.comm.size());
  int64_t everywhere = 0;
  for (const FoundFile& file : input.files) {
    everywhere += file.holders.empty() ? 1 : 0;
    for (const int rank : file.holders) ++seen[rank];
  }
  if (everywhere == std::ssize(input.files)) return;
  const auto [fewest, most] = std::ranges::minmax(seen);
  reading.log.note(
      fmt::format("{}: {}, of which a rank sees {}; each is read where it lies", input.key,
                  count_text(std::ssize(input.files), "file"),
                  fewest == most ? count_text(everywhere + most)
                                 : count_text(everywhere + fewest) + " to " + count_text(everywhere + most)));
}

void apply_sql(const Reading& reading, Input& input, SqlDurations durations = SqlDurations::intervals) {
  const Stopwatch stopwatch;
  const FileTables tables = describe_files(reading, input.files, {.for_sql = true});
  input.text = settled_text(reading.comm, input.files, tables);
  SqlResults results = run_sql_step(reading, input.files, tables, durations);
  input.files = std::move(results.files);
  input.scratch = std::move(results.scratch);
  input.query_files = std::move(results.query_files);
  input.folder_columns.clear();
  for (FoundFile& file : input.files) file.folder_columns.clear();
  choose_inspectors(input.files, reading.comm.size());
  input.sql_seconds = stopwatch.seconds();
}

double bytes_of(std::span<const FoundFile> files) {
  double bytes = 0;
  for (const FoundFile& file : files) bytes += static_cast<double>(file.bytes);
  return bytes;
}

// The first file stands for all. If it gives no rows the next two do, then the next four, and so on.
Input sample_by_sql(const Reading& reading, const Input& input) {
  std::span<const FoundFile> rest = input.files;
  for (size_t count = 1;; count *= 2) {
    const std::span<const FoundFile> some = rest.first(std::min(count, rest.size()));
    Input sample{.key = input.key, .files = {some.begin(), some.end()}, .describe = input.describe};
    if (bytes_of(some) > 0) sample.scale = bytes_of(rest) / bytes_of(some);
    rest = rest.subspan(some.size());
    if (bytes_of(some) == 0 && !rest.empty()) continue;
    apply_sql(reading, sample);
    if (rest.empty() || has_rows(first_catalog(reading, sample))) return sample;
  }
}

FileTables describe_with_folders(const Reading& reading, const Input& input, const ColumnHints& hints) {
  FileTables tables = describe_files(reading, input.files, hints);
  for (size_t index = 0; index < tables.size(); ++index) {
    tables[index] = with_folder_columns(tables[index], input.files[index], input.folder_columns, hints);
  }
  return tables;
}

Input find_files(const Reading& reading, InputRole role) {
  const DataSpec& data = reading.data;
  const std::vector<std::string>& entries = entries_of(data, role);
  Input input{.key = std::string(key_of(role)), .describe = describe_with_folders};
  input.files = unite_files(reading.comm, entries, reading.log);
  if (role == InputRole::train) {
    check_count(data, std::ssize(input.files));
    if (data.max_files && *data.max_files < std::ssize(input.files)) input.files.resize(*data.max_files);
  }
  input.names = compare_copies(reading.comm, input.files);
  input.folder_columns = find_folder_columns(input.files, entries);
  choose_inspectors(input.files, reading.comm.size());
  find_formats(reading, input.files);
  note_placement(reading, input);
  return input;
}

}  // namespace

Input find_input(const Reading& reading, InputRole role, bool first_file_only) {
  Input input = find_files(reading, role);
  if (!reading.data.sql_per_file) return input;
  if (first_file_only) return sample_by_sql(reading, input);
  apply_sql(reading, input);
  return input;
}

Input find_new_rows(const Reading& reading, const InputRecord& trained_on) {
  Input input = find_files(reading, InputRole::train);
  if (reading.data.sql_per_file)
    apply_sql(reading, input, trained_on.knows_quantities ? SqlDurations::intervals : SqlDurations::ticks);
  return input;
}

}  // namespace coppice
