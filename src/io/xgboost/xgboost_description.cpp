#include "io/xgboost/xgboost_description.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace coppice {
namespace {

// JSON has no infinity, and XGBoost takes the largest float in its place.
std::vector<double> missing_numbers(const Schema& schema) {
  constexpr double largest = std::numeric_limits<float>::max();
  std::vector<double> numbers = schema.missing;
  for (double& number : numbers) number = std::isinf(number) ? std::copysign(largest, number) : number;
  return numbers;
}

std::string attribute_of(const Model& model, const std::vector<std::string>& columns) {
  using Json = nlohmann::json;
  const Schema& schema = model.schema;
  Json json = {{"features", columns},
               {"categories", Json::object()},
               {"missing", missing_numbers(schema)},
               {"label", schema.label_name},
               {"classes", schema.classes}};
  for (const Categories& categories : schema.categories) {
    Json& codes = json["categories"][schema.feature_names[categories.feature]] = Json::object();
    for (size_t i = 0; i < categories.values.size(); ++i) codes[categories.values[i]] = categories.codes[i];
  }
  for (const FeatureScale& scale : schema.inputs.scales) {
    if (scale.origin != 0) json["origins"][schema.feature_names[scale.feature]] = scale.origin;
  }
  if (schema.task == Task::binary)
    json.update({{"positive_class", schema.classes[schema.positive_class]}, {"threshold", model.threshold}});
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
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
XgboostJson encoding_of(const Categories& categories, std::vector<int32_t>& order) {
  constexpr int int64_type = 15;
  const std::vector<std::string_view> values = values_by_code(categories);
  if (const auto integers = categories.are_text ? std::nullopt : as_integers(values)) {
    append_order(*integers, order);
    return {{"type", int64_type}, {"values", *integers}};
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
  return {{"offsets", offsets}, {"values", bytes}};
}

}  // namespace

XgboostJson xgboost_categories(const Schema& schema) {
  const XgboostJson none = XgboostJson::array();
  XgboostJson encodings = none;
  std::vector<size_t> segments;
  std::vector<int32_t> order;
  if (!schema.categories.empty()) {
    segments.push_back(0);
    auto next = schema.categories.begin();
    for (int32_t feature = 0; feature < std::ssize(schema.feature_names); ++feature) {
      const bool is_category = next != schema.categories.end() && next->feature == feature;
      encodings.push_back(is_category ? encoding_of(*next++, order)
                                      : XgboostJson{{"offsets", none}, {"values", none}});
      segments.push_back(order.size());
    }
  }
  return {{"enc", encodings}, {"feature_segments", segments}, {"sorted_idx", order}};
}

XgboostJson xgboost_description(const Model& model, std::span<const XgboostFeature> features) {
  std::vector<std::string> columns;
  std::vector<std::string> names;
  for (const XgboostFeature& feature : features) {
    columns.push_back(feature.column);
    names.push_back(feature.name);
  }
  std::vector<std::string> types(features.size(), "float");
  for (const Categories& categories : model.schema.categories) types[categories.feature].assign(1, 'c');
  return {{"attributes", {{"coppice", attribute_of(model, columns)}}},
          {"feature_names", names},
          {"feature_types", types}};
}

}  // namespace coppice
