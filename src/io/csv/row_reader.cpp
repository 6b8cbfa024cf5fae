#include "io/csv/row_reader.h"

#include <algorithm>

#include "base/text.h"
#include "io/source/characters.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr char dos_end_of_file = '\x1A';

// The first quote that is not doubled.
size_t closing_quote(std::string_view text, size_t from) {
  for (size_t at = text.find('"', from); at != none; at = text.find('"', at + 2)) {
    if (at + 1 == text.size() || text[at + 1] != '"') return at;
  }
  return none;
}

}  // namespace

RowReader::RowReader(const TextFile& file, TextPlace start, char separator, bool blank_lines_are_rows)
    : lines_(file, start), separator_(separator), blank_lines_are_rows_(blank_lines_are_rows) {}

RowBlock RowReader::next_block(int width, size_t bytes, int64_t limit) {
  RowBlock block;
  rows_.clear();
  while (rows_.size() < bytes && lines_.place().offset < limit) {
    const int64_t number = lines_.place().line;
    const auto line = lines_.next();
    if (!line) break;
    if (const std::optional<int> cells = empty_cells_in(*line)) {
      if (*cells != width && !(*cells == 0 && blank_lines_are_rows_ && !line->ends_with(dos_end_of_file)))
        continue;
      (rows_ += R"("")").append(width - 1, separator_);
      ++block.empty_at_end;
    } else {
      append_row(*line);
      block.empty_at_end = 0;
    }
    rows_ += '\n';
    block.lines.push_back(number);
  }
  block.bytes = rows_.size();
  if (block.rows() > 0) block.cells = CellGrid::split(rows_, block.lines, separator_, width);
  return block;
}

// None unless all the line's cells are empty. A blank line has zero.
std::optional<int> RowReader::empty_cells_in(std::string_view line) const {
  int separators = 0;
  int quoted = 0;
  while (!line.empty()) {
    if (line[0] == separator_ || is_space_or_tab(line[0]) || line[0] == dos_end_of_file) {
      separators += line[0] == separator_ && separator_ != ' ' ? 1 : 0;
      line.remove_prefix(1);
    } else if (take_prefix(line, R"("")") && !line.starts_with('"')) {
      ++quoted;
    } else {
      return std::nullopt;
    }
  }
  return separators > 0 ? separators + 1 : quoted;
}

void RowReader::take_blanks(std::string_view& rest) const {
  while (!rest.empty() && (rest[0] == ' ' || (rest[0] == '\t' && separator_ != '\t'))) rest.remove_prefix(1);
}

std::string_view RowReader::take_to_separator(std::string_view& rest) const {
  size_t size = 0;
  const char other = separator_ == ' ' ? '\t' : separator_;
  while (size < rest.size() && rest[size] != separator_ && rest[size] != other) ++size;
  const std::string_view cell = rest.substr(0, size);
  rest.remove_prefix(size);
  return cell;
}

// After a closing quote: whether only blanks come before the separator or the line's end.
bool RowReader::take_cell_end(std::string_view& rest) const {
  if (separator_ == ' ') return rest.empty() || is_space_or_tab(rest[0]);
  take_blanks(rest);
  return rest.empty() || rest[0] == separator_;
}

void RowReader::append_row(std::string_view line) {
  if (separator_ != ' ' && line.find('"') == none) {
    rows_ += line;
    return;
  }
  take_blanks(line);
  while (true) {
    if (line.starts_with('"')) {
      append_quoted_cell(line);
    } else {
      rows_ += take_to_separator(line);
    }
    if (line.empty()) return;
    line.remove_prefix(1);
    take_blanks(line);
    if (line.empty() && separator_ == ' ') return;
    rows_ += separator_;
  }
}

void RowReader::append_quoted_cell(std::string_view& rest) {
  const size_t close = closing_quote(rest, 1);
  std::string_view after = close == none ? std::string_view() : rest.substr(close + 1);
  if (close != none && take_cell_end(after)) {
    rows_ += rest.substr(0, close + 1);
    rest = after;
    return;
  }
  if (append_cell_with_backslashes(rest)) return;
  if (close == none) {
    append_cell_over_lines(rest);
    return;
  }
  // The quotes are part of the text, as in: "Iron" Mike
  take_to_separator(after);
  rows_ += '"';
  for (const char c : rest.substr(0, rest.size() - after.size())) rows_.append(c == '"' ? 2 : 1, c);
  rows_ += '"';
  rest = after;
}

// Spark, MySQL and R's write.table put \" for a quote. A cell is read so only if it is no valid CSV.
bool RowReader::append_cell_with_backslashes(std::string_view& rest) {
  std::string cell = "\"";
  for (size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      std::string_view after = rest.substr(at + 1);
      if (!take_cell_end(after)) return false;
      rows_.append(cell) += '"';
      rest = after;
      return true;
    }
    if (rest[at] == '\\' && at + 1 < rest.size() && (rest[at + 1] == '"' || rest[at + 1] == '\\')) ++at;
    cell.append(rest[at] == '"' ? 2 : 1, rest[at]);
  }
  return false;
}

void RowReader::append_cell_over_lines(std::string_view& rest) {
  const int64_t first_line = lines_.place().line - 1;
  const size_t start = rows_.size();
  const size_t shown = rest.size();
  rows_ += rest;
  while (rows_.size() <= block_bytes + max_line_bytes) {
    const auto line = lines_.next();
    if (!line) break;
    const size_t close = closing_quote(*line, 0);
    (rows_ += '\n') += line->substr(0, close == none ? none : close + 1);
    if (close == none) continue;
    rest = line->substr(close + 1);
    if (take_cell_end(rest)) return;
    break;
  }
  throw LineFault(first_line,
                  fmt::format("the quote that opens {} is not closed; close it, or put the cell in "
                              "quotes and double the quotes within it",
                              in_quotes(std::string_view(rows_).substr(start, shown))));
}

}  // namespace coppice
