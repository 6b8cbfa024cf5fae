#include "model/xgboost_description.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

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

std::string origins_of(const Schema& schema) {
  std::vector<std::string> origins;
  for (const FeatureScale& scale : schema.inputs.scales) {
    if (scale.origin != 0)
      origins.push_back(json_text(schema.feature_names[scale.feature]) + ":" + number_text(scale.origin));
  }
  return origins.empty() ? "" : fmt::format(R"(,"origins":{{{}}})", fmt::join(origins, ","));
}

std::string attribute_of(const Model& model, std::span<const std::string> columns) {
  const Schema& schema = model.schema;
  std::string json = fmt::format(R"({{"features":{},"categories":{},"missing":{},"label":{},"classes":{}{})",
                                 json_list(columns), category_codes(schema), missing_numbers(schema),
                                 json_text(schema.label_name), json_list(schema.classes), origins_of(schema));
  if (schema.task == Task::binary) {
    json += fmt::format(R"(,"positive_class":{},"threshold":{})",
                        json_text(schema.classes[schema.positive_class]), number_text(model.threshold));
  }
  return json + '}';
}

std::vector<std::string_view> values_by_code(const Categories& categories) {
  std::vector<std::string_view> values(categories.code_count);
  std::vector<bool> is_placed(values.size());
  for (size_t i = 0; i < categories.values.size(); ++i) {
    const size_t code = categories.codes[i];
    (is_placed[code] ? values.emplace_back() : values[code]) = categories.values[i];
    is_placed[code] = true;
  }
  return values;
}

// None unless all are. XGBoost takes no categories of other numbers.
std::optional<std::vector<int64_t>> as_integers(std::span<const std::string_view> values) {
  std::vector<int64_t> integers;
  for (const std::string_view value : values) {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), integers.emplace_back());
    if (error != std::errc() || end != value.end()) return std::nullopt;
  }
  return integers;
}

template <class Value>
void append_order(const std::vector<Value>& values, std::vector<int32_t>& order) {
  const auto first = order.insert(order.end(), values.size(), 0);
  std::iota(first, order.end(), 0);
  std::sort(first, order.end(), [&](int32_t a, int32_t b) { return values[a] < values[b]; });
}

// XGBoost searches a feature's values in `order`, and its text is of signed bytes.
std::string encoding_of(const Categories& categories, std::vector<int32_t>& order) {
  constexpr int int64_type = 15;
  const std::vector<std::string_view> values = values_by_code(categories);
  if (const auto integers = categories.are_text ? std::nullopt : as_integers(values)) {
    append_order(*integers, order);
    return fmt::format(R"({{"type":{},"values":[{}]}})", int64_type, fmt::join(*integers, ","));
  }
  std::vector<std::vector<int>> texts;
  std::vector<size_t> offsets = {0};
  std::vector<int> bytes;
  for (const std::string_view value : values) {
    for (const char byte : value) bytes.push_back(static_cast<int8_t>(byte));  // NOLINT(*-signed-char-misuse)
    texts.emplace_back(bytes.end() - std::ssize(value), bytes.end());
    offsets.push_back(bytes.size());
  }
  append_order(texts, order);
  return fmt::format(R"({{"offsets":[{}],"values":[{}]}})", fmt::join(offsets, ","), fmt::join(bytes, ","));
}

}  // namespace

std::string xgboost_categories(const Schema& schema) {
  std::vector<std::string> encodings;
  std::vector<size_t> segments;
  std::vector<int32_t> order;
  if (!schema.categories.empty()) {
    segments.push_back(0);
    auto next = schema.categories.begin();
    for (int32_t feature = 0; feature < std::ssize(schema.feature_names); ++feature) {
      const bool is_category = next != schema.categories.end() && next->feature == feature;
      encodings.push_back(is_category ? encoding_of(*next++, order) : R"({"offsets":[],"values":[]})");
      segments.push_back(order.size());
    }
  }
  return fmt::format(R"({{"enc":[{}],"feature_segments":[{}],"sorted_idx":[{}]}})", fmt::join(encodings, ","),
                     fmt::join(segments, ","), fmt::join(order, ","));
}

std::string xgboost_description(const Model& model, std::span<const XgboostFeature> features) {
  std::vector<std::string> columns;
  std::vector<std::string> names;
  for (const XgboostFeature& feature : features) {
    columns.push_back(feature.column);
    names.push_back(feature.name);
  }
  std::vector<std::string> types(features.size(), "float");
  for (const Categories& categories : model.schema.categories) types[categories.feature].assign(1, 'c');
  return fmt::format(R"("attributes":{{"coppice":{}}},"feature_names":{},"feature_types":{})",
                     json_text(attribute_of(model, columns)), json_list(names), json_list(types));
}

}  // namespace coppice
