#include "config/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace coppice {
namespace {

constexpr std::string_view prefixes = "KMGT";

// 0 if it is no unit.
double bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = lower_case(prefixes).find(unit.front());
  unit.remove_prefix(1);
  if (prefix == prefixes.npos || !(unit.empty() || unit == "b" || unit == "i" || unit == "ib")) return 0;
  double bytes = 1;
  for (std::size_t i = 0; i <= prefix; ++i) bytes *= unit == "b" ? 1000 : 1024;
  return bytes;
}

constexpr std::array<std::pair<std::string_view, double>, 6> time_units = {
    {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}, {"min", 60}, {"ms", 0.001}}};

// From [D-]H:M:S to the form with units. Slurm's shorter forms are too easily misread.
std::string with_units(std::string text) {
  if (std::ranges::count(text, ':') != 2) return text;
  std::ranges::replace(text, '-', 'd');
  text[text.find(':')] = 'h';
  text[text.find(':')] = 'm';
  return text + "s";
}

// Negative if the text is no duration.
double seconds_in(std::string_view text) {
  double seconds = text.empty() ? -1 : 0;
  while (!text.empty()) {
    double amount = -1;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), amount).ptr - text.data());
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    const auto* const found = std::ranges::find(time_units, unit, &decltype(time_units)::value_type::first);
    if (!(amount >= 0) || found == time_units.end()) return -1;
    seconds += amount * found->second;
    text.remove_prefix(unit.size());
  }
  return seconds;
}

}  // namespace

double read_seconds(const Field& field) {
  std::string text = lower_case(field.value.text);
  std::erase(text, ' ');
  const double seconds = seconds_in(with_units(text));
  if (!Range{0, 1e9}.has(seconds)) field.expected("a duration with a unit, such as 90s, 15m or 2h");
  return seconds;
}

std::string exact_duration_text(double seconds) {
  if (seconds > 0 && std::fmod(seconds, 3600) == 0) return number_text(seconds / 3600) + "h";
  if (seconds > 60 && std::fmod(seconds, 60) == 0) return number_text(seconds / 60) + "m";
  return number_text(seconds) + "s";
}

std::int64_t read_byte_size(const Field& field) {
  const std::string text = lower_case(field.value.text);
  const char* const end = text.data() + text.size();
  double amount = 0;
  std::string_view unit(std::from_chars(text.data(), end, amount).ptr, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  // A small number without a unit was hardly meant as bytes, and Slurm would take it for MiB.
  const double least = unit.empty() ? 0x1p20 : 1;
  const double bytes = std::round(amount * bytes_per(unit));
  if (!Range{least, 0x1p53}.has(bytes)) field.expected("a size with a unit, such as 8GiB or 500MB");
  return static_cast<std::int64_t>(bytes);
}

std::string exact_size_text(std::int64_t bytes) {
  std::string unit = "B";
  for (const char prefix : prefixes) {
    if (bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = fmt::format("{}iB", prefix);
  }
  return fmt::format("{}{}", bytes, unit);
}

}  // namespace coppice
