// Numbers as programs, people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "io/source/characters.h"

namespace coppice {

// The plain form, -12.5e3, taken apart. Nearly every cell has it, so this is inline.
struct Numeral {
  std::uint64_t digits = 0;  // all before the exponent; they wrap if there are more than 19
  int whole_digits = 0;
  int fraction_digits = 0;
  bool is_valid = false;
  bool is_negative = false;
  bool has_mark = false;
  bool has_exponent = false;

  bool is_short_integer() const { return is_valid && !has_mark && !has_exponent && whole_digits <= 18; }
  std::int64_t short_integer() const { return static_cast<std::int64_t>(is_negative ? 0 - digits : digits); }
};

inline Numeral scan_numeral(std::string_view text, char decimal_mark) {
  Numeral numeral;
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto take_digits = [&](std::uint64_t& digits) {
    const char* const first = at;
    for (; at != end && *at >= '0' && *at <= '9'; ++at) digits = digits * 10 + (*at - '0');
    return static_cast<int>(at - first);
  };
  if (at != end && (*at == '-' || *at == '+')) numeral.is_negative = *at++ == '-';
  numeral.whole_digits = take_digits(numeral.digits);
  if (at != end && *at == decimal_mark) {
    ++at;
    numeral.has_mark = true;
    numeral.fraction_digits = take_digits(numeral.digits);
    if (numeral.fraction_digits == 0 && decimal_mark == ',') return numeral;
  }
  if (numeral.whole_digits + numeral.fraction_digits == 0) return numeral;
  if (at != end && (*at == 'e' || *at == 'E')) {
    ++at;
    if (at != end && (*at == '-' || *at == '+')) ++at;
    std::uint64_t exponent = 0;
    if (take_digits(exponent) == 0) return numeral;
    numeral.has_exponent = true;
  }
  numeral.is_valid = at == end;
  return numeral;
}

// The nearest double. `numeral` is valid, and was scanned from `text`.
double numeral_value(const Numeral& numeral, std::string_view text);

struct WrittenNumber {
  enum class Form : std::uint8_t { int64, uint64, longer_integer, real };
  static constexpr int no_unit = 0;
  static constexpr int percent = 1;  // the units above it are currencies

  Form form = Form::real;
  double value = 0;
  std::int64_t integer = 0;  // of int64, or the bits of uint64
  int unit = no_unit;        // below 32
};

// Also takes inf, thousands separators, percent and currency signs, and the minus signs of bookkeeping.
std::optional<WrittenNumber> parse_number(std::string_view text, char decimal_mark);

// Exact, and also takes 12.0 and 1e3.
std::optional<std::int64_t> parse_whole_number(std::string_view text, char decimal_mark);

std::optional<bool> parse_boolean(std::string_view text);

// Rounds to float32, with -0 as 0 and one NaN for all.
inline float as_feature(double value) {
  return value != value ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(value) + 0.0F;
}

}  // namespace coppice
