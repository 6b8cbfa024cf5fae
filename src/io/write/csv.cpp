#include "io/write/csv.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace coppice {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Without a sign, and not inf or nan, which a spreadsheet takes for names.
bool is_unsigned_number(std::string_view text) {
  if (!is_digit(text.front()) && text.front() != '.') return false;
  double value = 0;
  return std::from_chars(text.data(), text.data() + text.size(), value).ptr == text.data() + text.size();
}

bool runs_as_formula(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) {
    return text.size() > 1 && !is_unsigned_number(text.substr(1));
  }
  return text.substr(0, 1).find_first_of("=@\t\r") == 0;
}

template <class Float>
void append_float(std::string& line, Float value) {
  if (std::isnan(value)) return;
  std::array<char, 32> digits;
  char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  line.append(digits.data(), end - digits.data());
  if (std::all_of(digits.data() + 1, end, is_digit)) line += ".0";
}

bool needs_quotes(std::string_view text) {
  constexpr std::array<std::string_view, 4> missing_if_bare = {"NA", "N/A", "#N/A", "?"};
  const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
  return std::ranges::any_of(text, is_special) || std::ranges::count(missing_if_bare, text) > 0;
}

void append_text(std::string& line, std::string_view text) {
  const bool quoted = needs_quotes(text);
  if (quoted) line += '"';
  if (runs_as_formula(text)) line += '\'';
  for (const char character : text) {
    if (character == '"') line += '"';
    line += character;
  }
  if (quoted) line += '"';
}

void append_cell(std::string& line, const Cells& cells, size_t row) {
  if (cells.kind == CellKind::text) {
    append_text(line, cells.texts[row]);
  } else if (cells.kind == CellKind::float64) {
    append_float(line, cells.reals[row]);
  } else if (cells.kind == CellKind::float32) {
    append_float(line, static_cast<float>(cells.reals[row]));
  } else {
    line += cells.spell(row);
  }
}

}  // namespace

std::string text_cell(std::string_view text) {
  std::string cell;
  append_text(cell, text);
  return cell;
}

void append_number(std::string& line, double value) { append_float(line, value); }
void append_number(std::string& line, float value) { append_float(line, value); }

void append_line(std::string& text, std::span<const Cells> columns, size_t row) {
  const size_t start = text.size();
  for (const Cells& cells : columns) {
    append_cell(text, cells, row);
    text += ',';
  }
  text.pop_back();
  text += text.size() == start ? "\"\"\n" : "\n";  // readers skip a blank line
}

}  // namespace coppice
