#include "config/value.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

template <class Number>
std::optional<Number> parse_all(const std::string& text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

bool is_digit_at(std::string_view text, std::size_t index) {
  return index < text.size() && text[index] >= '0' && text[index] <= '9';
}

// Drops what YAML and Python allow around a number and from_chars does not.
std::string bare_number(std::string_view text) {
  if ((text.starts_with("np.float") || text.starts_with("np.int")) && text.ends_with(')')) {
    text.remove_suffix(1);
    text.remove_prefix(text.find('(') + 1);
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text == ".inf" || text == ".nan") text.remove_prefix(1);
  if (text == "-.inf") return "-inf";
  std::string bare;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool groups_digits = text[i] == '_' && is_digit_at(text, i - 1) && is_digit_at(text, i + 1);
    if (!groups_digits) bare += text[i];
  }
  return bare;
}

}  // namespace

std::string Place::text() const {
  const std::string name = source ? *source : "the job";
  return line > 0 ? fmt::format("{}, line {}", name, line) : name;
}

void Place::refuse(std::string_view problem) const { throw InputError("{}: {}", text(), problem); }

const Value* Value::find(std::string_view path) const {
  const std::size_t dot = path.find('.');
  for (const MapEntry& entry : entries) {
    if (entry.key.text != path.substr(0, dot)) continue;
    return dot == std::string_view::npos ? &entry.value : entry.value.find(path.substr(dot + 1));
  }
  return nullptr;
}

Value* Value::find(std::string_view path) { return const_cast<Value*>(std::as_const(*this).find(path)); }

Value text_scalar(std::string_view text, const Place& place) {
  return {.kind = Value::Kind::text, .text = std::string(text), .place = place};
}

Value plain_scalar(std::string_view text, const Place& place) {
  Value value = text_scalar(text, place);
  const std::string lower = lower_case(text);
  const std::string bare = bare_number(lower);
  const bool is_true = lower == "true" || lower == "yes" || lower == "on";
  if (text.empty() || text == "~" || text == "None" || lower == "null") {
    value.kind = Value::Kind::null;
  } else if (is_true || lower == "false" || lower == "no" || lower == "off") {
    value.kind = Value::Kind::boolean;
    value.whole = is_true ? 1 : 0;
  } else if (const auto whole = parse_all<std::int64_t>(bare)) {
    value.kind = Value::Kind::integer;
    value.whole = *whole;
    value.number = static_cast<double>(*whole);
  } else if (const auto number = parse_all<double>(bare)) {
    value.kind = Value::Kind::real;
    value.number = *number + 0.0;  // -0 is 0
  }
  return value;
}

}  // namespace coppice
