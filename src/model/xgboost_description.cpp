#include "model/xgboost_description.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "base/text.h"

namespace coppice {
namespace {

// Calls visit(bytes, plain) for each character. Control characters and invalid bytes are not plain.
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const std::optional<Utf8Character> character = first_character(text);
    const size_t size = character ? character->bytes : 1;
    visit(text.substr(0, size), character && character->code >= U' ');
    text.remove_prefix(size);
  }
}

// An invalid byte becomes the lone surrogate that Python's "surrogateescape" gives it.
std::string json_text(std::string_view text) {
  std::string json = "\"";
  for_each_character(text, [&](std::string_view bytes, bool plain) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    if (first == '"' || first == '\\') json += '\\';
    json += plain ? std::string(bytes) : fmt::format("\\u{:04x}", first < 0x80 ? first : 0xdc00 + first);
  });
  return json + '"';
}

std::string json_list(std::span<const std::string> texts) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) quoted.push_back(json_text(text));
  return fmt::format("[{}]", fmt::join(quoted, ","));
}

std::string missing_numbers(const Schema& schema) {
  std::vector<std::string> numbers;
  for (const double number : schema.missing) {
    if (std::isfinite(number)) numbers.push_back(number_text(number));
    if (std::isinf(number)) numbers.emplace_back(number > 0 ? "1e999" : "-1e999");
  }
  return fmt::format("[{}]", fmt::join(numbers, ","));
}

std::string category_codes(const Schema& schema) {
  std::vector<std::string> features;
  for (const Categories& categories : schema.categories) {
    std::vector<std::string> codes;
    codes.reserve(categories.values.size());
    for (size_t i = 0; i < categories.values.size(); ++i)
      codes.push_back(fmt::format("{}:{}", json_text(categories.values[i]), categories.codes[i]));
    features.push_back(
        fmt::format("{}:{{{}}}", json_text(schema.feature_names[categories.feature]), fmt::join(codes, ",")));
  }
  return fmt::format("{{{}}}", fmt::join(features, ","));
}

std::string attribute_of(const Model& model) {
  const Schema& schema = model.schema;
  std::string json =
      fmt::format(R"({{"features":{},"categories":{},"missing":{},"label":{},"classes":{})",
                  json_list(schema.feature_names), category_codes(schema), missing_numbers(schema),
                  json_text(schema.label_name), json_list(schema.classes));
  if (schema.task == Task::binary) {
    json += fmt::format(R"(,"positive_class":{},"threshold":{})",
                        json_text(schema.classes[schema.positive_class]), number_text(model.threshold));
  }
  return json + '}';
}

}  // namespace

std::vector<std::string> xgboost_feature_names(std::span<const std::string> names) {
  std::set<std::string, std::less<>> taken(names.begin(), names.end());
  std::vector<std::string> allowed;
  for (const std::string& name : names) {
    std::string& changed = allowed.emplace_back();
    for_each_character(name, [&](std::string_view bytes, bool plain) {
      changed += plain && bytes != "[" && bytes != "]" && bytes != "<" ? bytes : "_";
    });
    while (changed != name && !taken.insert(changed).second) changed += '_';
  }
  return allowed;
}

std::string xgboost_description(const Model& model) {
  std::vector<std::string> types(model.schema.feature_names.size(), "float");
  for (const Categories& categories : model.schema.categories) types[categories.feature].assign(1, 'c');
  return fmt::format(R"("attributes":{{"coppice":{}}},"feature_names":{},"feature_types":{})",
                     json_text(attribute_of(model)),
                     json_list(xgboost_feature_names(model.schema.feature_names)), json_list(types));
}

}  // namespace coppice
