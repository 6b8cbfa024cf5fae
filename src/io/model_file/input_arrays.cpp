#include "io/model_file/input_arrays.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "io/model_file/array_checks.h"
#include "io/model_file/checked_hdf5.h"

namespace coppice {
namespace {

using checked_hdf5::read_text_list;
using checked_hdf5::write_text_list;
using hdf5::Handle;

constexpr std::string_view category = "category";
constexpr std::array<std::string_view, date_order_count> order_names = {"day first", "month first",
                                                                        "year first"};

template <class Choice>
Choice choice_of(const std::string& text, std::span<const std::string_view> names, std::string_view dataset) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) throw InputError("inputs/{} has {}", dataset, in_quotes(text));
  return static_cast<Choice>(found - names.begin());
}

void write_text_record(const Handle& group, const TextRecord& text) {
  std::vector<std::string> columns;
  std::vector<std::string> orders;
  for (const auto& [column, order] : text.date_orders) {
    columns.push_back(column);
    orders.emplace_back(order_names.at(order));
  }
  write_text_list(group, "date_columns", columns);
  write_text_list(group, "date_orders", orders);
  write_text_list(group, "headerless_columns", text.headerless_columns);
  write_text_list(group, "renamed_header", text.renamed_header);
  checked_hdf5::write_array(group, "index_shares", text.index_shares, 1);
  hdf5::write_attribute<int64_t>(group, "index_count", text.index_count);
  if (text.separator) checked_hdf5::write_word_attribute(group, "separator", {&*text.separator, 1});
  if (text.decimal_mark) checked_hdf5::write_word_attribute(group, "decimal_mark", {&*text.decimal_mark, 1});
  if (text.first_index) hdf5::write_attribute<int32_t>(group, "first_index", *text.first_index);
}

TextRecord read_text_record(const Handle& group) {
  TextRecord text{.headerless_columns = read_text_list(group, "headerless_columns"),
                  .renamed_header = read_text_list(group, "renamed_header"),
                  .index_count = hdf5::read_attribute<int64_t>(group, "index_count"),
                  .index_shares = checked_hdf5::read_array<double>(group, "index_shares")};
  if (hdf5::has_attribute(group, "separator"))
    text.separator = hdf5::read_text_attribute(group, "separator")[0];
  const std::vector<std::string> columns = read_text_list(group, "date_columns");
  const std::vector<std::string> orders = read_text_list(group, "date_orders");
  check_array_length("inputs/date_orders", std::ssize(orders), std::ssize(columns));
  for (size_t i = 0; i < columns.size(); ++i) {
    text.date_orders[columns[i]] = choice_of<DateOrder>(orders[i], order_names, "date_orders");
  }
  if (hdf5::has_attribute(group, "decimal_mark")) {
    text.decimal_mark = hdf5::read_text_attribute(group, "decimal_mark") == "," ? ',' : '.';
  }
  if (hdf5::has_attribute(group, "first_index"))
    text.first_index = hdf5::read_attribute<int32_t>(group, "first_index");
  return text;
}

}  // namespace

void write_input_record(const Handle& file, const Schema& schema) {
  const InputRecord& inputs = schema.inputs;
  std::vector<std::string> kinds(schema.feature_names.size(), std::string(name_of(Quantity::number)));
  std::vector<double> origins(kinds.size());
  for (const Categories& categories : schema.categories) kinds.at(categories.feature) = category;
  for (const FeatureScale& scale : inputs.scales) {
    kinds.at(scale.feature) = name_of(scale.quantity);
    origins.at(scale.feature) = scale.origin;
  }
  const Handle group = hdf5::create_group(file, "inputs");
  write_text_list(group, "kinds", kinds);
  checked_hdf5::write_array(group, "origins", origins, 1);
  checked_hdf5::write_array(group, "gapped", inputs.gapped, 1);
  checked_hdf5::write_word_attribute(group, "time_unit", "day");
  hdf5::write_attribute<int32_t>(group, "is_sparse", inputs.is_sparse ? 1 : 0);
  hdf5::write_attribute<int32_t>(group, "is_from_sql", inputs.is_from_sql ? 1 : 0);
  write_text_record(group, inputs.text);
  std::vector<std::string> units;
  for (const auto& [feature, unit] : inputs.units) units.insert(units.end(), {feature, unit});
  if (!units.empty()) write_text_list(group, "units", units);
}

InputRecord read_input_record(const Handle& file, const Schema& schema) {
  const Handle group = hdf5::open_group(file, "inputs");
  InputRecord inputs{.is_sparse = hdf5::read_attribute<int32_t>(group, "is_sparse") != 0,
                     .gapped = checked_hdf5::read_array<int32_t>(group, "gapped"),
                     .is_from_sql = hdf5::read_attribute<int32_t>(group, "is_from_sql") != 0,
                     .text = read_text_record(group)};
  if (hdf5::has_child(group, "units")) {
    const std::vector<std::string> units = read_text_list(group, "units");
    for (size_t at = 1; at < units.size(); at += 2) inputs.units[units[at - 1]] = units[at];
  }
  const std::vector<std::string> kinds = read_text_list(group, "kinds");
  const std::vector<double> origins = checked_hdf5::read_array<double>(group, "origins");
  check_array_length("inputs/kinds", std::ssize(kinds), std::ssize(schema.feature_names));
  check_array_length("inputs/origins", std::ssize(origins), std::ssize(kinds));
  for (int32_t feature = 0; feature < std::ssize(kinds); ++feature) {
    if (kinds[feature] == category) continue;
    const FeatureScale scale{feature, choice_of<Quantity>(kinds[feature], quantity_names, "kinds"),
                             origins[feature]};
    if (!std::isfinite(scale.origin)) throw InputError("inputs/origins has {}", scale.origin);
    if (scale != FeatureScale{feature}) inputs.scales.push_back(scale);
  }
  return inputs;
}

}  // namespace coppice
