#include "config/key_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "base/decoding.h"
#include "base/text.h"
#include "config/units.h"

namespace coppice::key_types {
namespace {

using Kind = Value::Kind;

Value number_value(double number) { return plain_scalar(number_text(number)); }

KeyType<double> any_number() {
  const auto read = [](const Field& field) {
    const Value plain = field.unquoted().value;
    if (!plain.is_number()) field.expected("a number");
    return plain.number;
  };
  return {"a number", read, number_value, json_shape::any_number};
}

Value character_value(char character) { return text_scalar({&character, 1}); }

constexpr std::array<std::string_view, 3> type_names = {"number", "integer", "text"};
constexpr std::string_view any_type = "number, integer, text or a date format such as '%m/%d/%Y'";

ColumnType read_column_type(const Value& name, const Field& field) {
  ColumnType type{Field{name, field.key}.text()};
  const std::string spelling = field.text();
  if (spelling.find('%') != std::string::npos) {
    type.kind = ColumnType::Kind::date;
    type.date_format = spelling;
    return type;
  }
  const auto* const found = std::ranges::find(type_names, spelling);
  if (found == type_names.end()) field.expected(any_type);
  type.kind = static_cast<ColumnType::Kind>(found - type_names.begin());
  return type;
}

}  // namespace

KeyType<std::string> text(std::string accepts) {
  return {std::move(accepts), &Field::text, [](const std::string& value) { return text_scalar(value); }};
}

KeyType<bool> flag() {
  return {"true or false", &Field::boolean, [](bool value) { return plain_scalar(value ? "true" : "false"); },
          json_shape::flag};
}

KeyType<double> number(Range range) {
  return {range.text("a number"), [=](const Field& field) { return field.number(range); }, number_value,
          json_shape::number(range)};
}

KeyType<std::int64_t> byte_size() {
  return {"a size, such as 8GiB or 500MB", read_byte_size,
          [](std::int64_t bytes) { return text_scalar(exact_size_text(bytes)); }};
}

KeyType<double> duration() {
  return {"a duration, such as 90s, 15m or 2h", read_seconds,
          [](double seconds) { return text_scalar(exact_duration_text(seconds)); }};
}

KeyType<std::vector<std::string>> feature_names() {
  auto type = list_of(text("a name or pattern"));
  type.read = [read = type.read](const Field& field) {
    std::vector<std::string> names = read(field);
    if (names.empty() && !field.is_null()) field.refuse("is an empty list; leave it out to use every column");
    return names;
  };
  return type;
}

// NaN is missing in any case, and it would make the list differ from itself.
KeyType<std::vector<double>> missing_values() {
  auto type = list_of(any_number());
  type.read = [read = type.read](const Field& field) {
    std::vector<double> numbers = read(field);
    std::erase_if(numbers, [](double number) { return std::isnan(number); });
    return numbers;
  };
  return type;
}

KeyType<TeamSize> team_size() {
  static constexpr std::string_view accepts = "all, auto or a whole number >= 1";
  const auto read = [](const Field& field) -> TeamSize {
    if (field.value.text == "all") return {TeamSize::Kind::all};
    if (field.value.text == "auto") return {TeamSize::Kind::smallest};
    if (!field.unquoted().value.is_number()) field.expected(accepts);
    return {TeamSize::Kind::given, static_cast<int>(field.whole({1, 1 << 30}))};
  };
  const auto write = [](const TeamSize& size) {
    if (size.kind == TeamSize::Kind::given) return plain_scalar(std::to_string(size.ranks));
    return text_scalar(size.kind == TeamSize::Kind::all ? "all" : "auto");
  };
  return {std::string(accepts), read, write,
          json_shape::either(json_shape::one_of(Names{"all", "auto"}), json_shape::whole({.low = 1}))};
}

KeyType<std::optional<TableFormat>> predictions_format() {
  static constexpr std::array<std::string_view, 4> names = {"csv", "h5", "parquet", "none"};
  const auto read = [](const Field& field) -> std::optional<TableFormat> {
    const std::size_t position = field.choice(names);
    if (position == table_format_names.size()) return std::nullopt;
    return static_cast<TableFormat>(position);
  };
  const auto write = [](const std::optional<TableFormat>& format) {
    return text_scalar(format ? names.at(static_cast<std::size_t>(*format)) : names.back());
  };
  return {listed(names), read, write, json_shape::one_of(names)};
}

KeyType<char> separator() {
  static constexpr std::string_view accepts = "one character in quotes, or tab or space";
  const auto read = [](const Field& field) {
    const std::string& spelling = field.value.text;
    if (spelling == "tab" || spelling == "\\t" || spelling == "\t") return '\t';
    if (spelling == "space" || spelling == "\\s+" || spelling == " ") return ' ';
    const auto code = static_cast<unsigned char>(spelling.empty() ? 0 : spelling[0]);
    const bool is_reserved = code == 0 || code == '"' || code == '\n' || code == '\r' || code >= 0x80;
    if (spelling.size() != 1 || is_reserved || std::isalnum(code) != 0) field.expected(accepts);
    return spelling[0];
  };
  return {std::string(accepts), read, character_value};
}

KeyType<char> decimal_mark() {
  static constexpr std::string_view accepts = "'.' or ','";
  const auto read = [](const Field& field) {
    if (field.value.text != "." && field.value.text != ",") field.expected(accepts);
    return field.value.text[0];
  };
  return {std::string(accepts), read, character_value};
}

KeyType<std::string> encoding() {
  static constexpr std::array<std::string_view, 6> common = {"utf-8",        "utf-16le",  "latin-1",
                                                             "windows-1252", "shift_jis", "gbk"};
  static constexpr std::string_view accepts = "a name that `iconv --list` gives, or latin-1";
  const auto read = [](const Field& field) {
    if (!iconv_name(field.text())) field.expected(accepts);
    return std::string(field.text());
  };
  const auto write = [](const std::string& name) { return text_scalar(name); };
  return {std::string(accepts), read, write, json_shape::suggesting(common)};
}

// An empty list is not the default.
KeyType<std::optional<std::vector<std::string>>> missing_words() {
  const auto read = [](const Field& field) {
    std::vector<std::string> words;
    for (const Field& item : field.items()) {
      if (item.value.is_collection()) item.expected("a word");
      // The parser keeps no spelling of null, NULL and ~.
      if (item.is_null() && item.value.text.empty()) item.refuse("has a null; put the word in quotes");
      words.push_back(item.value.text);
    }
    return words;
  };
  const auto write = [](const std::vector<std::string>& words) {
    Value list{.kind = Kind::list};
    for (const std::string& word : words) list.items.push_back(text_scalar(word));
    return list;
  };
  return or_null<std::vector<std::string>>(
      {"a word, or a list of them", read, write, json_shape::one_or_list(json_shape::any_scalar)});
}

KeyType<std::vector<ColumnType>> column_types() {
  const std::string accepts = fmt::format("a map from a name or pattern to {}", any_type);
  const auto read = [accepts](const Field& field) {
    if (!field.is_null() && !field.value.is(Kind::map)) field.expected(accepts);
    std::vector<ColumnType> types;
    types.reserve(field.value.entries.size());
    for (const auto& [name, value] : field.value.entries) {
      types.push_back(
          read_column_type(name, {value, fmt::format("{} of {}", field.key, in_quotes(name.text))}));
    }
    return types;
  };
  const auto write = [](const std::vector<ColumnType>& types) {
    Value map{.kind = types.empty() ? Kind::null : Kind::map};
    for (const ColumnType& type : types) {
      const bool is_date = type.kind == ColumnType::Kind::date;
      map.entries.push_back(
          {text_scalar(type.columns),
           text_scalar(is_date ? type.date_format : type_names.at(static_cast<std::size_t>(type.kind)))});
    }
    return map;
  };
  return {accepts, read, write, json_shape::map_of(json_shape::suggesting(type_names))};
}

}  // namespace coppice::key_types
