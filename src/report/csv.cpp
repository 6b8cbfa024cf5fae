#include "report/csv.h"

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
  return text.find_first_of("=@\t\r") == 0;
}

template <class Float>
void append_float(std::string& line, Float value) {
  if (std::isnan(value)) return;
  std::array<char, 32> digits;
  char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  line.append(digits.data(), end - digits.data());
  if (std::all_of(digits.data() + 1, end, is_digit)) line += ".0";
}

}  // namespace

std::string text_cell(std::string_view text) {
  const bool quoted = text.find_first_of(",\"\r\n") != std::string_view::npos;
  std::string cell;
  if (quoted) cell += '"';
  if (runs_as_formula(text)) cell += '\'';
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  if (quoted) cell += '"';
  return cell;
}

void append_number(std::string& line, double value) { append_float(line, value); }
void append_number(std::string& line, float value) { append_float(line, value); }

}  // namespace coppice
