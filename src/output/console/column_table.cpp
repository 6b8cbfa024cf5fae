#include "output/console/column_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "dataset/roles.h"
#include "output/console/wording.h"

namespace coppice {
namespace {

std::string role_of(const std::string& name, bool is_feature, const Job& job) {
  const DataSpec& data = job.data;
  std::vector<std::string_view> roles;
  if (is_feature) roles.emplace_back("feature");
  if (std::ranges::count(data.labels(), name) > 0) roles.emplace_back("label");
  for_each_role([&](size_t, const auto& rule) {
    if (rule.column_in(job) == name) roles.push_back(rule.name);
  });
  if (data.for_each == name) roles.emplace_back("for_each");
  if (std::ranges::count(data.keep, name) > 0) roles.emplace_back("keep");
  return roles.empty() ? "unused" : fmt::format("{}", fmt::join(roles, ", "));
}

std::string type_of(const CatalogColumn& column) {
  if (column.content == CatalogColumn::Content::unreadable) return "unreadable";
  if (column.content == CatalogColumn::Content::text) return "text";
  return std::string(name_of(column.measure.quantity));
}

}  // namespace

std::vector<DescribedColumn> describe_columns(const Catalog& catalog, const Schema& schema, const Job& job) {
  std::unordered_map<std::string_view, const Categories*> features;
  for (const std::string& name : schema.feature_names) features[name] = nullptr;
  for (const Categories& each : schema.categories) features[schema.feature_names.at(each.feature)] = &each;
  std::vector<DescribedColumn> columns;
  for (const CatalogColumn& column : catalog.columns()) {
    const auto feature = features.find(column.name);
    const bool is_feature = feature != features.end();
    std::string type = type_of(column);
    if (is_feature && feature->second != nullptr)
      type = fmt::format("category ({})", feature->second->values.size());
    columns.push_back({column.name, type, role_of(column.name, is_feature, job)});
  }
  return columns;
}

std::string columns_text(const std::vector<DescribedColumn>& columns) {
  constexpr size_t most_lines = 60;
  TextTable table = {{"column", "type", "role"}};
  auto begin = columns.begin();
  while (begin != columns.end() && table.size() <= most_lines) {
    const auto end = std::find_if(begin, columns.end(), [&](const DescribedColumn& column) {
      return column.type != begin->type || column.role != begin->role;
    });
    if (end - begin > 8) {
      table.push_back(
          {fmt::format("{} ... {} ({})", begin->name, std::prev(end)->name, count_text(end - begin)),
           begin->type, begin->role});
      begin = end;
    }
    for (; begin != end; ++begin) table.push_back({begin->name, begin->type, begin->role});
  }
  std::string text = "\nColumns\n" + table_text(table, 3);
  if (begin != columns.end())
    text += fmt::format("  and {} more; `coppice plan --json` lists all\n", columns.end() - begin);
  return text;
}

}  // namespace coppice
