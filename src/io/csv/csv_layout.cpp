#include "io/csv/csv_layout.h"

#include <algorithm>

#include "io/csv/csv_detection.h"
#include "io/csv/csv_recall.h"
#include "io/text/cell_grid.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

std::vector<std::string> known_names(const TextSettings& settings, const ColumnHints& hints) {
  std::vector<std::string> names = hints.wanted;
  names.push_back(hints.label);
  for (const CsvSpec* csv : {&settings.told, &settings.remembered}) {
    for (const ColumnType& type : csv->types) names.push_back(type.columns);
    names.insert(names.end(), csv->columns.begin(), csv->columns.end());
  }
  return names;
}

// skip_rows with columns is also a way to rename a header, and later files must not be taken for its order.
void note_skipped_row(const TextFile& file, const CsvSpec& csv, CsvLayout& layout) {
  const std::vector<SampleRow> rows = skipped_rows(file, csv, layout.separator);
  const auto whole = std::ranges::find_if(
      rows, [&](const SampleRow& row) { return row.cells.size() == layout.header->names.size(); });
  if (whole == rows.end() || (filled(whole->cells) == 1 && layout.width() > 1)) return;
  layout.header = std::make_shared<CsvHeader>(
      CsvHeader{layout.header->names, layout.header->nameless, texts_of(whole->cells)});
}

// Python's csv module on Windows ends each line so, which reads as a blank line after it.
bool is_double_spaced(const TextFile& file, const CsvLayout& layout) {
  LineReader lines(file, layout.first_row);
  if (!layout.has_header) lines.next_bytes();
  const int64_t offset = lines.place().offset;
  return offset > 0 && text_at(file, offset - 1, 3) == "\r\r\n";
}

}  // namespace

CsvLayout find_layout(const TextFile& file, const TextSettings& settings, const ColumnHints& hints) {
  require_arrow(file.name, "delimited text");
  const std::vector<std::string> known = known_names(settings, hints);
  return naming_file(file.name, [&] {
    if (!settings.is_later) {
      CsvLayout layout = detect_layout(file, settings.told, known, false);
      if (!layout.has_header && settings.told.skip_rows) note_skipped_row(file, settings.told, layout);
      return layout;
    }
    CsvLayout layout = recall_layout(file, settings, hints, known);
    layout.blank_lines_are_rows =
        settings.is_for_prediction && layout.width() == 1 && !is_double_spaced(file, layout);
    return layout;
  });
}

}  // namespace coppice
