#include "io/csv/column_evidence.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "io/source/dates.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

using enum CellTrait;
using Form = WrittenNumber::Form;

constexpr size_t example_bytes = 200;

uint64_t hash_bit(uint64_t value) { return uint64_t{1} << (value * 0x9E3779B97F4A7C15 >> 58); }

uint64_t hash_bit(std::string_view text) {
  uint64_t hash = text.size();
  for (const char c : text.substr(0, 32)) hash = hash * 131 + static_cast<unsigned char>(c);
  return hash_bit(hash);
}

bool has_leading_zero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && std::ranges::all_of(text, is_ascii_digit);
}

// Whether the value of this valid numeral, written out again, would have other digits before its last zeros.
bool would_lose_digits(const Numeral& numeral, std::string_view text) {
  constexpr int digits_of_phone_number = 7;
  constexpr int digits_of_double = 17;
  if (numeral.has_exponent) return false;
  const size_t first = text[0] == '-' || text[0] == '+' ? 1 : 0;
  if (numeral.whole_digits > 1 && text[first] == '0') return true;
  if (!numeral.has_mark) return text[0] == '+' && numeral.whole_digits >= digits_of_phone_number;
  if (numeral.whole_digits + numeral.fraction_digits < digits_of_double - 1) return false;
  const size_t first_significant = text.find_first_of("123456789");
  return first_significant != std::string_view::npos &&
         (numeral.whole_digits >= digits_of_double - 1 ||
          text.find_last_of("123456789") - first_significant > digits_of_double);
}

// What follows a quantity without a space, in lower case.
bool is_unit(std::string_view suffix) {
  constexpr std::string_view units =
      " mg g kg t lb lbs oz nm um mm cm m km in ft yd mi m2 m3 sqm sqft ha ml cl l cc gal ns us ms s sec min "
      "h hr "
      "hrs d days wk mo y yr yrs k mn bn b kb mb gb tb kib mib gib kbps mbps hz khz mhz ghz rpm fps bpm w kw "
      "mw "
      "wh kwh hp ps v mv kv ma mah j kj cal kcal pa hpa kpa bar psi mmhg c f deg db ppm bp bps px pt dpi mph "
      "kph "
      "kmh km/h m/s mpg x usd eur gbp ";
  return !is_ascii_letter(suffix[0]) || units.find(' ' + lower_case(suffix) + ' ') != std::string_view::npos;
}

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

}  // namespace

// Inline, for the plain numbers that most cells are.
inline ColumnEvidence::Traits ColumnEvidence::traits_of(std::string_view text) {
  const Numeral numeral = scan_numeral(text, likely_mark_);
  if (numeral.is_valid && (numeral.has_mark || numeral.is_short_integer())) {
    numbers_ |= hash_bit(numeral.digits);
    const Traits common = bit(number) | bit(bare_nonzero, numeral.digits != 0) |
                          bit(loses_digits, would_lose_digits(numeral, text));
    if (!numeral.has_mark) {
      return common | bit(bare_integer) | bit(negative, numeral.is_negative) |
             bit(beyond_double, numeral.digits > uint64_t{1} << 53) |
             bit(beyond_one, numeral.digits > (numeral.is_negative ? 0 : 1)) |
             bit(leading_zero, text[0] == '0' && text.size() > 1);
    }
    const bool may_be_thousands = numeral.fraction_digits == 3 && !numeral.has_exponent &&
                                  numeral.whole_digits > 0 && numeral.whole_digits <= 3 &&
                                  text[text.size() - 4 - numeral.whole_digits] != '0';
    const bool is_point = likely_mark_ == '.';
    const Traits mark = may_be_thousands ? bit(is_point ? unclear_point : unclear_comma)
                                         : bit(is_point ? needs_point : needs_comma);
    return common | mark | bit(is_point ? real_by_point : real_by_comma) | bit(beyond_one);
  }
  const bool has_digit = std::ranges::any_of(text, is_ascii_digit);
  if (!has_digit && parse_boolean(text)) return bit(boolean);
  // Of all words only inf and its spellings are numbers.
  if (!has_digit && is_ascii_letter(text[0]) && (text[0] | 0x20) != 'i') return traits_of_word(text);
  if (const Traits traits = traits_of_written_number(text); traits != 0) return traits;

  const DateReadings days = parse_date(text);
  if (days == DateReadings{}) return traits_of_word(text);
  const auto differ = [&](DateOrder a, DateOrder b) { return days[a] && days[b] && days[a] != days[b]; };
  return bit(date) | bit(is_time_of_day(text) ? time_of_day : calendar_date) |
         bit(not_day_first, !days[day_first]) | bit(not_month_first, !days[month_first]) |
         bit(not_year_first, !days[year_first]) |
         bit(two_dates, differ(day_first, month_first) || differ(day_first, year_first) ||
                            differ(month_first, year_first));
}

ColumnEvidence::Traits ColumnEvidence::traits_of_written_number(std::string_view text) {
  const auto by_point = parse_number(text, '.');
  const auto by_comma = parse_number(text, ',');
  if (!by_point && !by_comma) return 0;
  if (!by_point || !by_comma) likely_mark_ = by_point ? '.' : ',';
  const WrittenNumber& found = by_point ? *by_point : *by_comma;
  // As traits_of would have it, had it expected this mark.
  const Numeral numeral = scan_numeral(text, text.find(',') == std::string_view::npos ? '.' : ',');
  numbers_ |= numeral.is_valid ? hash_bit(numeral.digits) : hash_bit(text);
  const bool is_bare = found.unit == WrittenNumber::no_unit;
  if (!is_bare) units_ |= uint32_t{1} << found.unit;
  const bool is_unclear = by_point && by_comma && by_point->value != by_comma->value;
  const bool has_comma = text.find(',') != std::string_view::npos;
  return bit(number) | bit(needs_point, !by_comma) | bit(needs_comma, !by_point) |
         bit(has_comma ? unclear_comma : unclear_point, is_unclear) |
         bit(real_by_point, by_point && by_point->form == Form::real) |
         bit(real_by_comma, by_comma && by_comma->form == Form::real) |
         bit(bare_nonzero, is_bare && found.value != 0 && std::isfinite(found.value)) |
         bit(percent, found.unit == WrittenNumber::percent) | bit(negative, found.value < 0) |
         bit(beyond_one) | bit(beyond_double, found.form != Form::real && std::abs(found.value) > 0x1p53) |
         bit(beyond_int64, found.form == Form::uint64) |
         bit(beyond_64_bits, found.form == Form::longer_integer) | bit(leading_zero, has_leading_zero(text)) |
         bit(loses_digits, numeral.is_valid && would_lose_digits(numeral, text));
}

ColumnEvidence::Traits ColumnEvidence::traits_of_word(std::string_view text) {
  constexpr Traits plain = bit(word) | bit(plain_word);
  words_ |= hash_bit(text);
  if (!is_ascii_digit(text[0]) && text[0] != '-') return plain;
  const size_t end = text.find_first_not_of("0123456789.,-");
  if (end == std::string_view::npos || text.size() - end > 10) return plain;
  if (!parse_number(text.substr(0, end), '.') && !parse_number(text.substr(0, end), ',')) return plain;
  const std::string_view suffix = text.substr(end);
  // The last digits of a postcode may be masked: 860xx.
  if (suffix != "x" && suffix.find_first_not_of("xX*#") == std::string_view::npos) return plain;
  suffixes_ |= hash_bit(suffix);
  widths_ |= uint64_t{1} << end % 64;
  return bit(word) | bit(measured, text.find_first_of(".,") < end || text[0] == '-' || is_unit(suffix));
}

ColumnEvidence::Traits ColumnEvidence::traits_of_shape(const TextCell& cell) {
  constexpr size_t longest_code = 5;
  if (cell.quoted) return bit(quoted_word);
  const std::string_view text = cell.text;
  if (text.size() > longest_code) return bit(bare_word);
  const bool is_code =
      text.size() > 1 && std::ranges::all_of(text, is_capital) && text != "YES" && text != "NO";
  const bool is_symbol = text.size() == 1 && !is_ascii_letter(text[0]) && !is_ascii_digit(text[0]);
  return bit(bare_word) | bit(code_word, is_code) | bit(symbol_word, is_symbol) |
         bit(slashed_word, text.size() == 3 && is_capital(text[0]) && text[1] == '/');
}

ColumnEvidence::Traits ColumnEvidence::traits_of_missing(const TextCell& cell) {
  if (cell.quoted) return bit(quoted_missing_word);
  return bit(bare_na, cell.text == "NA") | bit(bare_n_a, cell.text == "N/A") |
         bit(bare_question_mark, cell.text == "?");
}

inline void ColumnEvidence::note(Traits traits, std::string_view text, int64_t line) {
  for (Traits unseen = traits & ~traits_; unseen != 0; unseen &= unseen - 1) {
    examples_.push_back({.trait = static_cast<CellTrait>(std::countr_zero(unseen)),
                         .line = line,
                         .text = std::string(text.substr(0, example_bytes))});
  }
  traits_ |= traits;
}

void ColumnEvidence::add(std::span<const TextCell> cells, std::span<const int64_t> lines,
                         const MissingWords& missing, DateFormat dates) {
  for (size_t row = 0; row < cells.size(); ++row) {
    const std::string_view text = cells[row].text;
    if (missing.among_values(text)) {
      if (!text.empty() && missing.is_listed(text)) note(traits_of_missing(cells[row]), text, lines[row]);
      continue;
    }
    const bool is_off = !dates.format.empty() && !parse_date(text, dates.format);
    Traits traits = dates.format.empty() || !dates.is_binding ? traits_of(text) : bit(is_off ? word : date);
    ++counts_[std::countr_zero(traits)];
    if ((traits & bit(word)) != 0) traits |= traits_of_shape(cells[row]);
    note(traits | bit(off_format, is_off), text, lines[row]);
  }
}

void ColumnEvidence::locate(size_t file, int64_t first_line) {
  for (CellExample& example : examples_) {
    example.file = file;
    example.line += first_line;
  }
  mixes_kinds_ = std::ranges::count(counts_, 0) < std::ssize(counts_) - 1;
}

void ColumnEvidence::merge(const ColumnEvidence& other) {
  for (const CellExample& theirs : other.examples_) {
    const auto mine = std::ranges::find(examples_, theirs.trait, &CellExample::trait);
    if (mine == examples_.end()) {
      examples_.push_back(theirs);
    } else if (std::tie(theirs.file, theirs.line) < std::tie(mine->file, mine->line)) {
      *mine = theirs;
    }
  }
  traits_ |= other.traits_;
  for (size_t kind = 0; kind < counts_.size(); ++kind) counts_[kind] += other.counts_[kind];
  numbers_ |= other.numbers_;
  words_ |= other.words_;
  suffixes_ |= other.suffixes_;
  widths_ |= other.widths_;
  units_ |= other.units_;
  mixes_kinds_ = mixes_kinds_ || other.mixes_kinds_;
}

const CellExample& ColumnEvidence::first(CellTrait trait) const {
  return examples_.at(std::ranges::find(examples_, trait, &CellExample::trait) - examples_.begin());
}

int ColumnEvidence::distinct_numbers() const { return std::popcount(numbers_); }
int ColumnEvidence::distinct_words() const { return std::popcount(words_); }
int ColumnEvidence::distinct_suffixes() const { return std::popcount(suffixes_); }
int ColumnEvidence::distinct_widths() const { return std::popcount(widths_); }
int ColumnEvidence::distinct_units() const { return std::popcount(units_); }

}  // namespace coppice
