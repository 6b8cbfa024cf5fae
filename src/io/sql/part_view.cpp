#include "io/sql/part_view.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.h"
#include "comm/bytes.h"
#include "io/sql/duckdb.h"

namespace coppice {
namespace {

// The type of folder values that look like numbers, and are text if others do not.
constexpr std::string_view folder_integer = "folder BIGINT";
constexpr std::string_view folder_real = "folder DOUBLE";

bool is_folder_number(std::string_view type) { return type == folder_integer || type == folder_real; }
std::string spelt(const std::string& type) {
  return is_folder_number(type) ? type.substr(type.find(' ') + 1) : type;
}

bool is_clock_time(std::string_view type) {
  return type.starts_with("TIME") && !type.starts_with("TIMESTAMP") && !type.ends_with(']');
}

bool is_integer(std::string_view type) {
  return type.ends_with("INT") || type.ends_with("INTEGER") || type == "BOOLEAN";
}

bool is_number(std::string_view type) {
  return is_integer(type) || type == "FLOAT" || type.ends_with("DOUBLE") ||
         (type.starts_with("DECIMAL") && type.ends_with(')'));
}

bool is_time(std::string_view type) {
  return type == "DATE" || (type.starts_with("TIMESTAMP") && !type.ends_with(']'));
}

std::optional<std::string> holding_both(const std::string& a, const std::string& b) {
  if (a == b) return a;
  if (is_folder_number(a) && is_folder_number(b)) return std::string(folder_real);
  if ((a == "VARCHAR" && is_folder_number(b)) || (b == "VARCHAR" && is_folder_number(a))) return "VARCHAR";
  if (is_integer(a) && is_integer(b)) {
    const auto is_wide = [](std::string_view type) { return type == "UBIGINT" || type == "HUGEINT"; };
    return is_wide(a) || is_wide(b) ? "HUGEINT" : "BIGINT";
  }
  if (is_number(a) && is_number(b)) return "DOUBLE";
  if (is_time(a) && is_time(b)) return "TIMESTAMP";
  if (is_clock_time(a) && is_clock_time(b)) return "TIME";
  if (a.ends_with("[]") && b.ends_with("[]")) {
    if (const auto inner = holding_both(a.substr(0, a.size() - 2), b.substr(0, b.size() - 2)))
      return *inner + "[]";
  }
  return std::nullopt;
}

template <class Number>
bool reads_as(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end();
}

std::string_view type_of_folder_value(std::string_view value) {
  const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
  const auto has_digit_at = [&](size_t at) {
    return at < digits.size() && digits[at] >= '0' && digits[at] <= '9';
  };
  if (!has_digit_at(0) || (digits[0] == '0' && has_digit_at(1))) return "VARCHAR";
  if (reads_as<int64_t>(value)) return folder_integer;
  return reads_as<double>(value) ? folder_real : "VARCHAR";
}

}  // namespace

std::vector<PartColumn> folder_part_columns(const FoundFile& file, std::span<const PartColumn> own) {
  std::vector<PartColumn> columns;
  for (const auto& [key, value] : file.folder_columns) {
    if (std::ranges::find(own, key, &PartColumn::name) != own.end()) continue;
    columns.push_back({key, std::string(type_of_folder_value(value)), sql_text(value), value.empty()});
  }
  return columns;
}

void PartTypes::note(const std::string& name, const std::string& type, Sighting sighting) {
  Sighting& first = by_name_[name].try_emplace(type, sighting).first->second;
  first = std::min(first, sighting);
}

void PartTypes::add(size_t file, std::span<const PartColumn> columns) {
  for (size_t position = 0; position < columns.size(); ++position) {
    note(columns[position].name, columns[position].type, {columns[position].is_blank, file, position});
  }
}

void PartTypes::merge(Comm& comm) {
  for (const Bytes& part : comm.all_gather(pack(by_name_))) {
    for (const auto& [name, types] : unpack<decltype(by_name_)>(part)) {
      for (const auto& [type, sighting] : types) note(name, type, sighting);
    }
  }
}

// The first file with values sets the kind, and later ones may widen the type.
std::pair<std::string, PartTypes::Sighting> PartTypes::common_type(const Types& types) {
  const auto first = std::ranges::min_element(types, {}, &Types::value_type::second);
  std::string common = first->first;
  for (const auto& [type, sighting] : types) {
    if (!sighting.is_blank) common = holding_both(common, type).value_or(common);
  }
  return {common, first->second};
}

std::string PartTypes::select(std::span<const PartColumn> columns, const std::string& source,
                              std::span<const FoundFile> files) const {
  std::vector<std::string> items;
  for (const PartColumn& column : columns) {
    const auto [type, first] = common_type(by_name_.at(column.name));
    std::string value = column.expression;
    if (column.is_blank) {
      value = "NULL";
    } else if (!holding_both(type, column.type)) {
      value = sql_refusal(value, fmt::format("the column {} is {} here but {} in {}; give it one type",
                                             in_quotes(column.name), spelt(column.type), spelt(type),
                                             files[first.file].name));
    }
    value = fmt::format("CAST({} AS {})", value, spelt(type));
    if (type == "FLOAT" || type == "DOUBLE") value = fmt::format("nullif({}, 'NaN'::{})", value, type);
    items.push_back(value + " AS " + sql_name(column.name));
  }
  return fmt::format("SELECT {} FROM {}", fmt::join(items, ", "), source);
}

std::string PartTypes::select_no_rows() const {
  std::vector<std::pair<Sighting, std::string>> items;
  for (const auto& [name, types] : by_name_) {
    const auto [type, first] = common_type(types);
    items.emplace_back(first, fmt::format("CAST(NULL AS {}) AS {}", spelt(type), sql_name(name)));
  }
  std::ranges::sort(items);
  std::string list;
  for (const auto& [first, item] : items) list += (list.empty() ? "" : ", ") + item;
  return fmt::format("SELECT {} WHERE false", list.empty() ? "NULL AS nothing" : list);
}

}  // namespace coppice
