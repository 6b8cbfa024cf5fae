#include "table/expected_columns.h"

#include <algorithm>

#include "base/text.h"
#include "io/source/characters.h"
#include "io/source/numbers.h"

namespace coppice {
namespace {

constexpr uint8_t numbers = Expected::bit(Sort::numbers);
constexpr uint8_t text_bit = Expected::bit(Sort::text);

Expected exactly(Quantity quantity) {
  return {.sorts = Expected::bit(sort_of(quantity)), .trained = sort_of(quantity), .may_parse = true};
}

// Postcodes that were text in training may well be numbers in another file. Towns may not.
Expected as_categories(const Categories& categories, Expected as_values) {
  if (!categories.are_text) {
    if (as_values.allows(Sort::numbers)) as_values.sorts |= text_bit;
    as_values.may_mix = true;
    return as_values;
  }
  const auto is_like_number = [](const std::string& value) {
    const std::string word = lower_case(without_blanks(value));
    return parse_whole<double>(word) || word == "true" || word == "false";
  };
  const bool may_be_numbers = std::ranges::any_of(categories.values, is_like_number);
  return {.sorts = static_cast<uint8_t>(may_be_numbers ? text_bit | numbers : text_bit),
          .trained = Sort::text,
          .may_mix = true};
}

bool is_declared_text(const std::string& name, const DataSpec& data) {
  const ColumnType* declared = declared_type(data.csv, name);
  return declared != nullptr && declared->kind == ColumnType::Kind::text;
}

PartsRequest with_features_as(Expected feature, const TableRequest& request, const DataSpec& data) {
  const size_t features = request.features.size();
  PartsRequest asked{
      .columns = {request.features, std::vector<uint8_t>(features), request.exact, request.missing},
      .uses = request.uses,
      .expected = std::vector(features, feature),
      .numbered_columns = request.numbered_columns,
      .lacks_label = request.lacks_label};
  asked.uses.resize(request.exact.size());
  for (size_t column = 0; column < request.exact.size(); ++column) {
    const std::string& name = request.exact[column];
    Expected& expected = asked.expected.emplace_back();
    if (asked.uses[column] != CellUse::role) continue;
    const auto trained = request.trained.find(column);
    if (trained == request.trained.end()) {
      expected.may_parse = !is_declared_text(name, data) && data.for_each != name;  // its values name folders
    } else if (trained->second.quantity != Quantity::number) {
      expected = exactly(trained->second.quantity);
    } else if (!trained->second.is_text) {
      expected.sorts = numbers | text_bit;  // a class may be spelt as text
    }
  }
  return asked;
}

}  // namespace

PartsRequest for_training(const TableRequest& request, const DataSpec& data) {
  PartsRequest asked = with_features_as({.may_parse = true}, request, data);
  for (size_t feature = 0; feature < request.features.size() && !data.csv.types.empty(); ++feature) {
    asked.expected[feature].may_parse = !is_declared_text(request.features[feature], data);
  }
  return asked;
}

PartsRequest like_training(const TableRequest& request, const DataSpec& data) {
  const InputRecord inputs = request.inputs.value_or(InputRecord{.knows_quantities = false});
  const Expected any_values{.sorts = static_cast<uint8_t>(~text_bit), .may_parse = true};
  PartsRequest asked =
      with_features_as(inputs.knows_quantities ? exactly(Quantity::number) : any_values, request, data);
  asked.may_respell = request.inputs.has_value();
  asked.wants_ticks = request.inputs && !inputs.knows_quantities;
  for (const FeatureScale& scale : inputs.scales) asked.expected.at(scale.feature) = exactly(scale.quantity);
  for (const Categories& categories : request.categories) {
    asked.columns.as_words.at(categories.feature) = 1;
    asked.expected[categories.feature] = as_categories(categories, asked.expected[categories.feature]);
  }
  return asked;
}

}  // namespace coppice
