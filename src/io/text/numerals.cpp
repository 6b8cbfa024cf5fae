#include "io/text/numerals.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace coppice {
namespace {

using Form = WrittenNumber::Form;
using Letters = fmt::basic_memory_buffer<char, 64>;

constexpr std::array<std::string_view, 11> units = {"", "%", "$", "€", "£", "¥", "₹", "₩", "₽", "R$", "CHF"};
// The space comes plain, no-break, thin and narrow.
constexpr std::array<std::string_view, 8> group_marks = {",",      ".",     "'", "’", " ", no_break_space,
                                                         "\u2009", "\u202F"};

double parse_double(std::string_view text) {
  take_prefix(text, "+");
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc()) return value;
  return std::strtod(std::string(text).c_str(), nullptr);  // out of range: this gives infinity or zero
}

WrittenNumber number_of(const Numeral& numeral, std::string_view text) {
  WrittenNumber number{.value = numeral_value(numeral, text)};
  if (numeral.has_mark || numeral.has_exponent) return number;
  take_prefix(text, "+");
  const auto fits = [&](auto& integer) {
    return std::from_chars(text.data(), text.data() + text.size(), integer).ec == std::errc();
  };
  uint64_t large = 0;
  number.form = fits(number.integer) ? Form::int64 : fits(large) ? Form::uint64 : Form::longer_integer;
  if (number.form == Form::uint64) number.integer = static_cast<int64_t>(large);
  return number;
}

// What stands round the digits.
struct Dress {
  bool has_sign = false;
  bool is_negative = false;
  int unit = WrittenNumber::no_unit;

  void take_sign(std::string_view& text) {
    if (has_sign) return;
    is_negative = take_prefix(text, "-") || take_prefix(text, "−") || take_prefix(text, "–");
    has_sign = is_negative || take_prefix(text, "+");
  }

  void take_bookkeeping_minus(std::string_view& text) {
    if (has_sign) return;
    if (text.starts_with('(') && text.ends_with(')')) {
      text = without_blanks(text.substr(1, text.size() - 2));
      has_sign = is_negative = true;
    } else if (take_suffix(text, "-")) {
      has_sign = is_negative = true;
    }
  }

  void take_unit(std::string_view& text) {
    if (text.empty() || (is_ascii_digit(text.front()) && is_ascii_digit(text.back()))) return;
    for (int index = std::ssize(units) - 1; index > 0; --index) {
      if (!take_suffix(text, units[index]) && !take_prefix(text, units[index])) continue;
      unit = index;
      if (!take_suffix(text, "\u202F")) text = without_blanks(text);
      return;
    }
  }
};

Dress take_dress(std::string_view& text) {
  Dress dress;
  dress.take_sign(text);
  dress.take_bookkeeping_minus(text);
  dress.take_unit(text);
  dress.take_sign(text);
  dress.take_bookkeeping_minus(text);
  return dress;
}

size_t move_digits(std::string_view& text, Letters& plain) {
  size_t count = 0;
  for (; count < text.size() && is_ascii_digit(text[count]); ++count) plain.push_back(text[count]);
  text.remove_prefix(count);
  return count;
}

// The digits before the decimal mark. False if they are grouped, but not in thousands or as 12,34,567.
bool move_whole_part(std::string_view& text, char decimal_mark, Letters& plain) {
  const bool starts_with_zero = text.starts_with('0');
  size_t group = move_digits(text, plain);
  if (text.empty() || text[0] == decimal_mark) return true;
  for (const std::string_view mark : group_marks) {
    if (!text.starts_with(mark)) continue;
    if (group == 0 || group > 3 || starts_with_zero) return false;
    bool in_lakhs = mark == "," && group < 3;
    while (take_prefix(text, mark)) {
      group = move_digits(text, plain);
      if (group != 3 && !(group == 2 && in_lakhs)) return false;
      in_lakhs = group == 2;
    }
    return group == 3 && (text.empty() || text[0] == decimal_mark);
  }
  return true;
}

std::optional<WrittenNumber> parse_dressed(std::string_view text, char decimal_mark) {
  const Dress dress = take_dress(text);
  if (equals_in_any_case(text, "inf") || equals_in_any_case(text, "infinity") || text == "∞") {
    return WrittenNumber{.value = dress.is_negative ? -HUGE_VAL : HUGE_VAL};
  }
  if (text.empty() || !(is_ascii_digit(text[0]) || text[0] == decimal_mark)) return std::nullopt;

  Letters plain;
  if (dress.is_negative) plain.push_back('-');
  if (!move_whole_part(text, decimal_mark, plain)) return std::nullopt;
  if (text.starts_with(decimal_mark)) {
    plain.push_back(decimal_mark);
    text.remove_prefix(1);
    move_digits(text, plain);
    if (text.starts_with("D+") || text.starts_with("D-")) {  // Fortran's exponent
      plain.push_back('e');
      text.remove_prefix(1);
    }
  }
  plain.append(text);
  // Not a division, which would round twice.
  if (dress.unit == WrittenNumber::percent) plain.append(std::string_view("e-2"));

  const std::string_view bare(plain.data(), plain.size());
  const Numeral numeral = scan_numeral(bare, decimal_mark);
  if (!numeral.is_valid) return std::nullopt;
  WrittenNumber number = number_of(numeral, bare);
  number.unit = dress.unit;
  return number;
}

}  // namespace

double numeral_value(const Numeral& numeral, std::string_view text) {
  static constexpr std::array<double, 16> powers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  // Both sides of this division are exact, so it rounds correctly.
  if (!numeral.has_exponent && numeral.whole_digits + numeral.fraction_digits < std::ssize(powers)) {
    const double size =
        static_cast<double>(static_cast<int64_t>(numeral.digits)) / powers[numeral.fraction_digits];
    return numeral.is_negative ? -size : size;
  }
  const size_t mark = numeral.whole_digits + (text[0] == '-' || text[0] == '+' ? 1 : 0);
  if (!numeral.has_mark || text[mark] == '.') return parse_double(text);
  Letters pointed;
  pointed.append(text);
  pointed[mark] = '.';
  return parse_double({pointed.data(), pointed.size()});
}

std::optional<WrittenNumber> parse_number(std::string_view text, char decimal_mark) {
  const Numeral numeral = scan_numeral(text, decimal_mark);
  return numeral.is_valid ? number_of(numeral, text) : parse_dressed(text, decimal_mark);
}

std::optional<int64_t> parse_whole_number(std::string_view text, char decimal_mark) {
  const size_t last = text.find_last_not_of('0');
  if (last != std::string_view::npos && last > 0 && text[last] == decimal_mark &&
      is_ascii_digit(text[last - 1])) {
    text = text.substr(0, last);
  }
  const auto number = parse_number(text, decimal_mark);
  if (!number) return std::nullopt;
  if (number->form == Form::int64) return number->integer;
  if (std::abs(number->value) >= 0x1p53 || number->value != std::floor(number->value)) return std::nullopt;
  return static_cast<int64_t>(number->value);
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equals_in_any_case(text, "true")) return true;
  if (equals_in_any_case(text, "false")) return false;
  return std::nullopt;
}

}  // namespace coppice
