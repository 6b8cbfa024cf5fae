#include "io/csv/csv_sample.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/spelling.h"
#include "io/csv/row_reader.h"
#include "io/source/dates.h"
#include "io/source/missing_words.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

using Kind = SampleCell::Kind;

constexpr size_t most_rows = 100;
constexpr size_t enough_rows = 8;  // once there are this many bytes:
constexpr int64_t enough_bytes = 32 << 10;

// A tie goes to the first: the later ones are likelier to stand within a cell.
constexpr std::string_view separators = "\t|;,";

Kind kind_of(std::string_view text, const MissingWords& missing) {
  if (missing.among_values(text)) return Kind::missing;
  if (parse_number(text, '.') || parse_number(text, ',') || parse_boolean(text)) return Kind::value;
  return parse_date(text) != DateReadings{} ? Kind::value : Kind::word;
}

struct Preamble {
  TextPlace end;
  std::optional<char> separator;
};

Preamble read_preamble(const TextFile& file, const CsvSpec& csv) {
  LineReader lines(file, {});
  Preamble preamble;
  for (TextPlace place; const auto line = lines.next(); place = lines.place()) {
    std::string_view text = *line;
    if (take_prefix(text, "\"")) take_suffix(text, "\"");
    if (place.line == 1 && text.size() >= 5 && equals_in_any_case(text.substr(0, 4), "sep=") &&
        text[4] != '"' && text.find_first_not_of(text[4], 4) == std::string_view::npos) {
      preamble = {lines.place(), text[4]};
    } else if (place.line <= csv.skip_rows.value_or(0)) {
      preamble.end = lines.place();
    } else if (!csv.skip_rows && is_comment_line(*line)) {
      preamble.end = place;
    } else if (!line->empty()) {
      break;
    }
  }
  return preamble;
}

// Up to the first fault, which the scan of the whole file will meet again if this separator is chosen.
std::vector<SampleRow> read_rows(const TextFile& file, TextPlace start, char separator, const CsvSpec& csv,
                                 size_t count = most_rows) {
  const MissingWords missing(csv.missing);
  RowReader reader(file, start, separator);
  std::vector<SampleRow> rows;
  std::vector<TextCell> column;
  while (rows.size() < count) {
    SampleRow row{.from = reader.lines().place()};
    if (rows.size() >= enough_rows && row.from.offset - start.offset > enough_bytes) break;
    RowBlock block;
    try {
      block = reader.next_block(CellGrid::as_first_row, 1);
    } catch (const LineFault&) {
      if (rows.empty()) throw;
    }
    if (block.rows() == 0) break;
    row.line = block.lines[0];
    row.after = reader.lines().place();
    for (int index = 0; index < block.cells->width(); ++index) {
      block.cells->get_column(index, column);
      row.cells.push_back({std::string(column[0].text), column[0].quoted, kind_of(column[0].text, missing)});
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

// Narrow rows count for less, since titles and notes are narrow.
size_t usual_width(const std::vector<SampleRow>& rows) {
  std::map<size_t, size_t> votes;
  for (const SampleRow& row : rows) votes[row.cells.size()] += std::min<size_t>(row.cells.size(), 3);
  std::pair<size_t, size_t> best;
  for (const auto& [width, count] : votes) best = std::max(best, {count, width});
  return best.second;
}

// Whether a cell looks like two or more that another separator would part.
bool looks_joined(const SampleCell& cell) {
  if (cell.kind != Kind::word || cell.quoted) return false;
  return cell.text.find_first_of(separators) != std::string::npos ||
         (cell.text.find(' ') != std::string::npos &&
          cell.text.find_first_not_of(" 0123456789+-.") == std::string::npos);
}

struct Fit {
  bool every_row = false;  // has the table's width
  size_t rows = 0;         // that have it
  size_t rows_from_first = 0;
  int64_t sense = 0;  // their cells that look whole, less those that do not
};

Fit fit_of(const CsvSample& sample) {
  Fit fit;
  for (const SampleRow& row : sample.rows) {
    const bool fits = row.cells.size() == sample.width;
    fit.rows += fits ? 1 : 0;
    fit.rows_from_first += fit.rows > 0 ? 1 : 0;
    if (!fits) continue;
    for (const SampleCell& cell : row.cells) {
      // Any sentence parts into words at its spaces.
      fit.sense += looks_joined(cell) ? -1 : sample.separator == ' ' && cell.kind != Kind::value ? 0 : 1;
    }
  }
  fit.every_row = fit.rows == sample.rows.size();
  return fit;
}

bool is_better(const CsvSample& sample, const CsvSample& best) {
  if (sample.width < 2) return false;
  const Fit fit = fit_of(sample);
  if (sample.separator == ' ' && fit.rows * 3 < fit.rows_from_first * 2) return false;
  if (best.width < 2) return true;
  const Fit rival = fit_of(best);
  if (sample.separator == ' ') return fit.rows >= rival.rows && fit.sense > std::max<int64_t>(rival.sense, 0);
  return std::tie(fit.every_row, fit.sense) > std::tie(rival.every_row, rival.sense);
}

// A known name alone, over rows that only seem to part at their decimal commas or spaces.
bool is_one_known_column(const CsvSample& sample, std::span<const std::string> known_names) {
  if (sample.separator != ',' && sample.separator != ' ') return false;
  if (sample.rows[0].cells.size() != 1) return false;
  const Spellings spellings(known_names);
  const auto is_known = [&](const SampleCell& cell) {
    return std::ranges::count(known_names, cell.text) > 0 ||
           (cell.kind == Kind::word && spellings.find(cell.text));
  };
  return is_known(sample.rows[0].cells[0]) && std::ranges::none_of(sample.rows[1].cells, is_known);
}

}  // namespace

bool is_comment_line(std::string_view line) {
  return line == "#" || line.starts_with("# ") || line.starts_with("##");
}

std::vector<SampleRow> skipped_rows(const TextFile& file, const CsvSpec& csv, char separator) {
  std::vector<SampleRow> rows;
  LineReader lines(file, {});
  for (TextPlace place; place.line <= *csv.skip_rows && rows.size() < most_rows; place = lines.place()) {
    if (!lines.next()) break;
    SampleRow row{.line = place.line, .from = place, .after = lines.place()};
    try {
      std::vector<SampleRow> read = read_rows(file, place, separator, csv, 1);
      if (read.empty() || read[0].line != place.line) continue;
      row.cells = std::move(read[0].cells);
    } catch (const LineFault&) {
      row.cells.clear();
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

CsvSample sample_csv(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names) {
  const Preamble preamble = read_preamble(file, csv);
  const auto sample_with = [&](char separator) {
    CsvSample sample{separator, read_rows(file, preamble.end, separator, csv)};
    sample.width = usual_width(sample.rows);
    return sample;
  };
  if (csv.separator || preamble.separator)
    return sample_with(csv.separator ? *csv.separator : *preamble.separator);

  CsvSample best;
  for (const char separator : std::string(separators) + ' ') {
    try {
      CsvSample sample = sample_with(separator);
      if (is_better(sample, best)) best = std::move(sample);
    } catch (const LineFault&) {
      continue;  // quotes that do not pair up with this separator may with another
    }
  }
  if (best.width < 2) return sample_with(',');
  if (is_one_known_column(best, known_names)) return sample_with(';');
  return best;
}

}  // namespace coppice
