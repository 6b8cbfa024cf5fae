#include "io/csv/csv_head.h"

#include <set>

#include "base/spelling.h"
#include "base/text.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"

namespace coppice {

using Kind = SampleCell::Kind;

size_t count_of(const CsvRow& row, Kind kind) { return std::ranges::count(row, kind, &SampleCell::kind); }

size_t filled(const CsvRow& row) {
  return std::ranges::count_if(row, [](const SampleCell& cell) { return !cell.text.empty(); });
}

bool starts_with_value(const CsvRow& row) {
  const auto first =
      std::ranges::find_if(row, [](const SampleCell& cell) { return cell.kind != Kind::missing; });
  return first == row.end() || first->kind == Kind::value;
}

bool counts_from_zero(const CsvRow& row) {
  const size_t first = row[0].text.empty() ? 1 : 0;
  for (size_t column = first; column < row.size(); ++column) {
    if (row[column].text != std::to_string(column - first)) return false;
  }
  return row.size() >= 3;
}

std::vector<std::string> texts_of(const CsvRow& row) {
  std::vector<std::string> texts(row.size());
  std::ranges::transform(row, texts.begin(), &SampleCell::text);
  return texts;
}

std::vector<std::string> respelt_texts_of(const CsvRow& row, std::span<const std::string> known) {
  std::vector<std::string> texts = respelt(texts_of(row), known);
  for (size_t column = 0; column < row.size(); ++column) {
    if (row[column].kind != Kind::word) texts[column] = row[column].text;  // 1.0 is data, and not the name 1
  }
  return texts;
}

bool are_the_same_in_any_order(std::vector<std::string> some, std::vector<std::string> others) {
  for (auto* names : {&some, &others}) {
    std::erase(*names, "");
    std::ranges::sort(*names);
  }
  return some == others;
}

std::string made_up_name(size_t column) { return fmt::format("column{}", column); }

bool is_made_up(std::string_view name) {
  return take_prefix(name, "column") && !name.empty() && std::ranges::all_of(name, is_ascii_digit);
}

CsvHead::CsvHead(CsvSample sample, bool starts_as_told, std::span<const std::string> known_names)
    : sample_(std::move(sample)), starts_as_told_(starts_as_told), known_names_(known_names) {}

bool CsvHead::is_comment(size_t index) const {
  const SampleCell& first = rows()[index].cells[0];
  return !first.quoted && !starts_as_told_ && is_comment_line(first.text);
}

bool CsvHead::is_data(size_t index) const {
  const CsvRow& row = rows()[index].cells;
  return starts_with_value(row) && (filled(row) > 1 || row.size() == width());
}

bool CsvHead::is_padded_title(const CsvRow& row, size_t index) const {
  size_t used = 0;
  for (size_t column = 0; column < width(); ++column) used += is_empty_from(index, column) ? 0 : 1;
  return filled(row) * 2 <= used && (width() > 2 || !row[0].text.empty());
}

std::optional<CsvRow> CsvHead::as_header(size_t index, bool may_have_row_names) const {
  CsvRow row = rows()[index].cells;
  if (row[0].text == "#" && separator() == ' ' && row.size() == width() + 1) {
    row.erase(row.begin());  // numpy.savetxt puts "# " before its header
  } else if (!row[0].quoted && row[0].text.starts_with("# ") && !row[0].text.starts_with("# of ") &&
             std::ranges::count(known_names_, row[0].text) == 0) {
    row[0].text.erase(0, 2);
  }
  while (row.size() > width() && row.back().text.empty()) row.pop_back();
  if (row.size() + 1 == width() && !is_comment(index) && index + 1 < rows().size() &&
      count_of(rows()[index + 1].cells, Kind::word) < width()) {
    if (is_empty_from(index, width() - 1)) {
      row.emplace_back();
    } else if (may_have_row_names && has_row_names_under(index)) {
      row.emplace(row.begin());
    }
  }
  return row.size() == width() ? std::optional(row) : std::nullopt;
}

// R's are distinct, and if they are bare numbers they rise. Else a decimal comma could pass for them.
bool CsvHead::has_row_names_under(size_t index) const {
  std::set<std::string_view> seen;
  double last = 0;
  for (const SampleCell* cell : cells_under(index, 0)) {
    if (!seen.insert(cell->text).second) return false;
    const auto number = parse_number(cell->text, '.');
    if (cell->quoted || !number) continue;
    if (number->value <= last) return false;
    last = number->value;
  }
  return true;
}

std::vector<const SampleCell*> CsvHead::cells_under(size_t index, size_t column) const {
  std::vector<const SampleCell*> cells;
  for (size_t row = index + 1; row < rows().size(); ++row) {
    if (rows()[row].cells.size() == width()) cells.push_back(&rows()[row].cells[column]);
  }
  return cells;
}

bool CsvHead::is_empty_from(size_t index, size_t column) const {
  if (rows()[index].cells.size() == width() && !rows()[index].cells[column].text.empty()) return false;
  return std::ranges::all_of(cells_under(index, column), [](const auto* cell) { return cell->text.empty(); });
}

bool CsvHead::recurs(const CsvRow& row, size_t index, size_t column) const {
  return std::ranges::any_of(cells_under(index, column),
                             [&](const auto* cell) { return cell->text == row[column].text; });
}

bool CsvHead::any_recurs(const CsvRow& row, size_t index) const {
  for (size_t column = 0; column < width(); ++column) {
    if (!row[column].text.empty() && recurs(row, index, column)) return true;
  }
  return false;
}

size_t CsvHead::words_over_values(const CsvRow& row, size_t index) const {
  size_t words = 0;
  for (size_t column = 0; column < width(); ++column) {
    if (row[column].kind != Kind::word) continue;
    int lead = 0;
    for (const SampleCell* cell : cells_under(index, column)) {
      lead += cell->kind == Kind::value ? 1 : cell->kind == Kind::word ? -1 : 0;
    }
    words += lead > 0 ? 1 : 0;
  }
  return words;
}

size_t CsvHead::first_of_headerless(bool expects_no_header) const {
  for (size_t index = 0; index + 1 < rows().size(); ++index) {
    const CsvRow& row = rows()[index].cells;
    if (is_comment(index)) continue;
    if (row.size() == width()) return index;
    const bool is_title = separator() == ' ' ? count_of(row, Kind::word) == row.size() && expects_no_header
                                             : filled(row) == 1 && !starts_with_value(row);
    if (starts_as_told_ || !is_title) refuse_width_of(index);
  }
  return rows().size() - 1;
}

void CsvHead::refuse_width_of(size_t index) const {
  const auto full = std::ranges::find(rows(), width(), [](const SampleRow& row) { return row.cells.size(); });
  throw LineFault(rows()[index].line,
                  fmt::format("the row has {}, but line {} has {}; mend the one that is wrong, pass over a "
                              "title with data.csv.skip_rows, or set data.csv.separator",
                              count_text(std::ssize(rows()[index].cells), "cell"), full->line, width()));
}

CsvLayout CsvHead::layout(size_t index, bool is_header, std::vector<std::string> names) const {
  CsvHeader header{std::move(names)};
  for (size_t column = 0; column < header.names.size(); ++column) {
    header.nameless.push_back(header.names[column].empty() ? 1 : 0);
    if (header.names[column].empty()) header.names[column] = made_up_name(column);
  }
  return {.separator = separator(),
          .first_row = is_header ? rows()[index].after : rows()[index].from,
          .title_lines = rows()[index].line - rows()[0].line,
          .has_header = is_header,
          .header = std::make_shared<CsvHeader>(std::move(header))};
}

}  // namespace coppice
