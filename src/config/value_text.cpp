#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/job.h"
#include "config/value.h"

namespace coppice {
namespace {

// The three languages agree on these escapes.
std::string enclosed(std::string_view text, char quote) {
  std::string result(1, quote);
  while (!text.empty()) {
    const Utf8Character character = first_character(text).value_or(Utf8Character{U'?', 1});
    if (text.front() == quote || text.front() == '\\') result += '\\';
    if (is_visible(character.code)) {
      result += text.substr(0, character.bytes);
    } else {
      result += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character.code));
    }
    text.remove_prefix(character.bytes);
  }
  return result + quote;
}

std::string python_real(double number) {
  const std::string text = number_text(number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

// YAML 1.1 takes 1e-05 for text.
std::string yaml_real(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  std::string text = python_real(number);
  return text.find('.') == std::string::npos ? text.insert(text.find('e'), ".0") : text;
}

std::string json_real(double number) { return std::isfinite(number) ? python_real(number) : "null"; }

std::string yaml_string(std::string_view text) {
  const std::string lower = lower_case(text);
  const bool is_simple = lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_./-") == lower.npos;
  const bool is_word = is_simple && lower.find_first_of("0123456789.-") != 0 && lower != "y" && lower != "n";
  return is_word && plain_scalar(text).is(Value::Kind::text) ? std::string(text) : yaml_quoted(text);
}

std::string python_string(std::string_view text) { return enclosed(text, '\''); }

// A key names a class, so its spelling must survive.
std::string yaml_key(const Value& key) {
  return key.is(Value::Kind::text) ? yaml_string(key.text) : key.text;
}

std::string python_key(const Value& key) {
  const std::string literal = python_text(key);
  return lower_case(literal) == lower_case(key.text) ? literal : python_string(key.text);
}

std::string json_key(const Value& key) { return yaml_quoted(key.text); }

struct Language {
  std::string_view null;
  std::string_view yes;
  std::string_view no;
  std::string (*real)(double);
  std::string (*string)(std::string_view);
  std::string (*key)(const Value&);
};

std::string text_in(const Language& language, const Value& value) {
  std::string parts;
  const auto add = [&](const std::string& part) { parts += (parts.empty() ? "" : ", ") + part; };
  switch (value.kind) {
    case Value::Kind::null:
      break;
    case Value::Kind::boolean:
      return std::string(value.whole != 0 ? language.yes : language.no);
    case Value::Kind::integer:
      return std::to_string(value.whole);
    case Value::Kind::real:
      return language.real(value.number);
    case Value::Kind::text:
      return language.string(value.text);
    case Value::Kind::list:
      for (const Value& item : value.items) add(text_in(language, item));
      return "[" + parts + "]";
    case Value::Kind::map:
      for (const auto& [key, item] : value.entries) add(language.key(key) + ": " + text_in(language, item));
      return "{" + parts + "}";
  }
  return std::string(language.null);
}

}  // namespace

std::string yaml_quoted(std::string_view text) { return enclosed(text, '"'); }

std::string yaml_text(const Value& value) {
  return text_in({"null", "true", "false", yaml_real, yaml_string, yaml_key}, value);
}

std::string python_text(const Value& value) {
  return text_in({"None", "True", "False", python_real, python_string, python_key}, value);
}

std::string json_text(const Value& value) {
  return text_in({"null", "true", "false", json_real, yaml_quoted, json_key}, value);
}

}  // namespace coppice
