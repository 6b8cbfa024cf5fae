// Any bytes, as a text file, are refused with an InputError or read, and the same however the file is cut up.
#include <array>
#include <iostream>
#include <utility>

#include "io/source/dates.h"
#include "text_reading.h"

namespace coppice {
namespace {

// The file's size chooses the settings, so that seeds are plain files.
TextReading settings_for(size_t size) {
  TextReading how;
  CsvSpec& csv = how.data.csv;
  if (size % 11 == 1) csv.separator = ' ';
  if (size % 11 == 2) csv.decimal = ',';
  if (size % 11 == 3) csv.columns = {"a", "b", "y"};
  if (size % 11 == 4) csv.types = {{"b", ColumnType::Kind::date, "%m/%Y"}, {"y", ColumnType::Kind::integer}};
  if (size % 7 == 1) csv.header = size % 2 == 0;
  if (size % 7 == 2) csv.skip_rows = size % 3;
  constexpr std::array encodings = {"utf-8", "utf-16", "utf-16be", "latin-1", "cp932", "iso-2022-jp"};
  if (size % 13 == 1) csv.encoding = encodings.at(size % encodings.size());
  how.hints.for_sql = size % 5 == 0;
  if (size % 17 < 6) {  // as later rows
    how.is_for_prediction = size % 17 < 4;
    how.trained = {{.renamed_header = {"p", "q", "r"}},
                   how.is_for_prediction ? std::exchange(csv, {}) : CsvSpec()};
    how.hints.wanted = how.hints.numbers = {size % 2 == 0 ? "a" : "column0"};
  }
  return how;
}

// Millions of LIBSVM columns are slow, and show nothing new.
bool has_large_index(std::string_view text) {
  size_t digits = 0;
  for (const char c : text) {
    if (c == ':' && digits > 3 && digits < 8) return true;
    digits = c >= '0' && c <= '9' ? digits + 1 : 0;
  }
  return false;
}

void check(const std::string& text) {
  const size_t half = text.size() / 2;
  parse_date(std::string_view(text).substr(0, half), std::string_view(text).substr(half));
  if (has_large_index(text)) return;

  Comm comm = Comm::alone();
  TextReading how = settings_for(text.size());
  const std::string whole = read_texts(comm, {text}, how);
  how.sizes = {.least_range_bytes = 5, .piece_bytes = 1};
  how.threads = 2;
  const std::string cut = read_texts(comm, {text}, how);
  // Of two faulty lines, either may be the one that is reported.
  if (whole == cut || (whole.starts_with("error: ") && cut.starts_with("error: "))) return;
  std::cerr << "whole:\n" << whole << "\ncut up:\n" << cut << '\n';
  throw std::logic_error("the result depends on how the file is cut up");
}

}  // namespace
}  // namespace coppice

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  coppice::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
