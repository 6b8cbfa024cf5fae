#include "config/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

std::string shown(const Value& value) {
  if (value.is(Kind::null)) return "null";
  if (value.is(Kind::list)) return "a list";
  if (value.is(Kind::map)) return "a map";
  return value.is(Kind::text) ? in_quotes(value.text) : value.text;
}

// For the usual slips of people who know Python or spreadsheets better than YAML.
std::string_view likely_slip(const Field& field) {
  const std::string& text = field.value.text;
  if (field.value.is(Kind::list) && field.key.starts_with("model.params.")) {
    return "; to try several values, move it to search.grid";
  }
  if (text.ends_with(',')) return "; leave out the comma";
  if (text.find('(') != text.npos) return "; write the values out, as in [1, 2, 3]";
  if (text.find(',') != text.npos) return "; a list is written [1, 2], and a number 0.5 or 1000";
  if (text.ends_with('%')) return "; write 20% as 0.2";
  return "";
}

bool is_utf8_without_nul(std::string_view text) {
  while (const std::optional<Utf8Character> character = first_character(text)) {
    if (character->code == 0) break;
    text.remove_prefix(character->bytes);
  }
  return text.empty();
}

}  // namespace

std::string listed(std::span<const std::string_view> names, std::string_view last_joint) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 < names.size() ? ", " : fmt::format(" {} ", last_joint);
    text += names[i];
  }
  return text;
}

std::string suggestion(std::string_view name, std::span<const std::string_view> known) {
  if (name.find_first_of(":=") != name.npos) return "write `key: value`, with a space after the colon";
  if (const auto nearest = nearest_name(name, known)) return fmt::format("did you mean {}?", *nearest);
  return "use " + listed(known);
}

bool Range::has(double number) const {
  return (includes_low ? number >= low : number > low) && (includes_high ? number <= high : number < high);
}

std::string Range::text(std::string_view noun) const {
  if (high == unbounded && low == -unbounded) return std::string(noun);
  if (high == unbounded) return fmt::format("{} {} {}", noun, includes_low ? ">=" : ">", low);
  return fmt::format("{} in {}{}, {}{}", noun, includes_low ? '[' : '(', low, high,
                     includes_high ? ']' : ')');
}

void Field::refuse(std::string_view problem) const { value.place.refuse(fmt::format("{} {}", key, problem)); }

void Field::expected(std::string_view what) const {
  refuse(fmt::format("must be {}, not {}{}", what, shown(value), likely_slip(*this)));
}

Field Field::unquoted() const {
  return {value.is(Kind::text) && !value.text.empty() ? plain_scalar(value.text, value.place) : value, key};
}

std::vector<Field> Field::items() const {
  if (!value.is(Kind::list)) return {*this};
  std::vector<Field> fields;
  fields.reserve(value.items.size());
  for (const Value& item : value.items) fields.push_back({item, key});
  return fields;
}

double Field::number(const Range& range) const {
  const Value plain = unquoted().value;
  if (plain.is_number() && range.has(plain.number)) return plain.number;
  if (std::abs(plain.number) > Range::unbounded) expected(range.text("a finite float32 number"));
  expected(range.text("a number"));
}

std::int64_t Field::whole(const Range& range) const {
  constexpr double exact_below = 0x1p53;
  const Value plain = unquoted().value;
  if (plain.is_number() && range.has(plain.number) && plain.number == std::floor(plain.number)) {
    if (plain.is(Kind::integer)) return plain.whole;
    if (std::abs(plain.number) >= exact_below) expected("written in digits, and less than 2^63");
    return static_cast<std::int64_t>(plain.number);
  }
  expected(range.text("a whole number"));
}

bool Field::boolean() const {
  const Value plain = unquoted().value;
  if (!plain.is(Kind::boolean)) expected("true or false");
  return plain.whole != 0;
}

std::string Field::text() const {
  if (value.is_collection() || value.text.empty() || is_null()) {
    expected("text (in quotes, if it could be read as anything else)");
  }
  if (!is_utf8_without_nul(value.text)) {
    refuse(fmt::format("is not valid text: {}; save the job as UTF-8", in_quotes(value.text)));
  }
  return value.text;
}

std::size_t Field::choice(std::span<const std::string_view> names, const Names& unbuilt) const {
  if (const auto found = std::ranges::find(names, value.text); found != names.end()) {
    return static_cast<std::size_t>(found - names.begin());
  }
  if (std::ranges::find(unbuilt, value.text) != unbuilt.end()) {
    refuse(fmt::format("{} {}; use {}", in_quotes(value.text), not_supported, listed(names)));
  }
  const std::optional<std::string> nearest = nearest_name(value.text, names);
  // A few names are all shown: the nearest to gpu is cpu, which would mislead.
  if (!nearest || names.size() <= 3) expected(listed(names));
  refuse(fmt::format("cannot be {}; did you mean {}?", shown(value), *nearest));
}

}  // namespace coppice
