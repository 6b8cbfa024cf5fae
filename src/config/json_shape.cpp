#include "config/json_shape.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace coppice::json_shape {
namespace {

std::string bounded(std::string_view type, const Range& range) {
  std::string text = fmt::format(R"({{"type": "{}")", type);
  if (range.low > -Range::unbounded) {
    text += fmt::format(R"(, "{}": {})", range.includes_low ? "minimum" : "exclusiveMinimum",
                        number_text(range.low));
  }
  if (range.high < Range::unbounded) {
    text += fmt::format(R"(, "{}": {})", range.includes_high ? "maximum" : "exclusiveMaximum",
                        number_text(range.high));
  }
  return text + "}";
}

}  // namespace

std::string number(const Range& range) { return bounded("number", range); }
std::string whole(const Range& range) { return bounded("integer", range); }

std::string one_of(std::span<const std::string_view> names) {
  return fmt::format(R"({{"enum": ["{}"]}})", fmt::join(names, R"(", ")"));
}

std::string suggesting(std::span<const std::string_view> names) { return either(one_of(names), any_scalar); }

std::string either(std::string_view first, std::string_view second) {
  return fmt::format(R"({{"anyOf": [{}, {}]}})", first, second);
}

std::string one_or_list(std::string_view item) {
  return either(item, fmt::format(R"({{"type": "array", "items": {}}})", item));
}

std::string map_of(std::string_view value) {
  return fmt::format(R"({{"type": "object", "additionalProperties": {}}})", value);
}

}  // namespace coppice::json_shape
