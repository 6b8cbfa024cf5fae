// The first rows of a delimited file, and the separator that makes the most sense of them.
#pragma once

#include <string>
#include <vector>

#include "config/job.h"
#include "io/text/line_reader.h"

namespace coppice {

struct SampleCell {
  enum class Kind : std::uint8_t { missing, value, word };  // a value is a number, a date or a boolean

  std::string text;
  bool quoted = false;
  Kind kind = Kind::missing;
};

struct SampleRow {
  std::vector<SampleCell> cells;
  std::int64_t line = 0;
  TextPlace from;  // reading from here gives this row first
  TextPlace after;
};

struct CsvSample {
  char separator = ',';
  std::vector<SampleRow> rows;  // blank ones left out
  std::size_t width = 0;        // of the table, by most rows
};

// It starts after data.csv.skip_rows and Excel's sep= line, and at the last of any comment lines.
// `known_names` are columns that the file may have. Throws LineFault.
CsvSample sample_csv(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names);

// Each line that data.csv.skip_rows passes over, but for blank ones. One that is no valid row has no cells.
std::vector<SampleRow> skipped_rows(const TextFile& file, const CsvSpec& csv, char separator);

bool is_comment_line(std::string_view line);

}  // namespace coppice
