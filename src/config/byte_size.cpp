#include "config/byte_size.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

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

}  // namespace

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
