#include "io/convert/member_choice.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;

std::set<std::string> columns_with_roles(const DataSpec& data) {
  std::set<std::string> names(data.keep.begin(), data.keep.end());
  for (const std::string& label : data.labels()) names.insert(label);
  for (const auto& role : data.role_columns()) {
    if (role) names.insert(*role);
  }
  return names;
}

// LIBSVM's columns stand alone. As a sparse matrix they would hide any other from the default features.
bool is_label_and_sparse_rows(const FoundFile& file, const DataSpec& data) {
  return file.format == FileFormat::libsvm && file.folder_columns.empty() && data.label == "y";
}

// What the job only copies is stored as the input spells it, such as 007 or 1/2/2024. Other formats have
// types.
bool is_copied_as_spelt(const std::string& name, const FoundFile& file, const DataSpec& data) {
  DataSpec without = data;
  std::erase(without.keep, name);
  const auto is_in = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  return (file.format == FileFormat::csv || is_in(std::views::keys(file.folder_columns))) &&
         is_in(data.keep) && !is_in(columns_with_roles(without)) && !is_in(data.features) &&
         !is_in(data.categorical);
}

// Without them, the table would give a model where its input gives an error.
void refuse_unreadable_features(const Catalog& catalog, const DataSpec& data) {
  const std::set<std::string> roles = columns_with_roles(data);
  std::vector<size_t> chosen;
  try {
    chosen = catalog.choose({data.features, data.drop, data.label, {roles.begin(), roles.end()}});
  } catch (const InputError&) {
    return;  // the table gives the same error
  }
  for (const size_t position : chosen) {
    const CatalogColumn& column = catalog.columns()[position];
    if (column.content == CatalogColumn::Content::unreadable)
      catalog.find_features(std::span(&column.name, 1));
  }
}

ChosenMember single_member(const CatalogColumn& column, Form form) {
  return {{.form = form,
           .name = column.name,
           .dataset = column.dataset,
           .is_index = column.is_index,
           .is_category = column.is_category}};
}

void name_columns(ChosenMember& matrix) {
  StoredMember& stored = matrix.stored;
  stored.width = std::ssize(matrix.features);
  for (size_t index = 0; index < matrix.features.size(); ++index) {
    if (matrix.features[index] == fmt::format("{}_{}", stored.name, index)) continue;
    stored.names = matrix.features;
    return;
  }
}

}  // namespace

std::vector<ChosenMember> choose_members(const Catalog& catalog, const FoundFile& first_file,
                                         const DataSpec& data, Log& log) {
  const std::vector<CatalogColumn>& columns = catalog.columns();
  const std::set<std::string> roles = columns_with_roles(data);
  const bool is_libsvm = is_label_and_sparse_rows(first_file, data);
  const auto matrix_of = [&](const CatalogColumn& column) -> std::optional<std::string> {
    if (column.in_matrix && column.content == CatalogColumn::Content::numbers) return column.dataset;
    return is_libsvm && column.name != "y" && !column.is_index ? std::optional<std::string>("X")
                                                               : std::nullopt;
  };

  catalog.check_entries_match({.drop = data.drop});
  refuse_unreadable_features(catalog, data);
  std::vector<bool> is_dropped(columns.size());
  for (const std::string& entry : data.drop) {
    for (const size_t position : catalog.matching(entry))
      is_dropped[position] = !roles.contains(columns[position].name);
  }
  // A matrix stays whole if any of it does, because its columns may be known by their indices.
  std::vector<bool> is_readable(columns.size());
  std::set<std::string> kept_matrices;
  std::set<std::string> singles;
  for (const size_t position : catalog.readable(data.label)) {
    is_readable[position] = true;
    const auto matrix = matrix_of(columns[position]);
    if (!matrix) singles.insert(columns[position].name);
    if (matrix && !is_dropped[position]) kept_matrices.insert(*matrix);
  }

  std::vector<ChosenMember> members;
  std::map<std::string, size_t> matrix_members;
  std::vector<std::string> unreadable;
  for (size_t position = 0; position < columns.size(); ++position) {
    const CatalogColumn& column = columns[position];
    const auto matrix = matrix_of(column);
    if (!is_readable[position] && !is_dropped[position] &&
        (unreadable.empty() || unreadable.back() != column.dataset)) {
      unreadable.push_back(column.dataset);
    }
    if (!matrix) {
      members.push_back(single_member(
          column, is_readable[position] && !is_dropped[position] ? Form::numbers : Form::left_out));
      members.back().is_copy =
          roles.contains(column.name) && is_copied_as_spelt(column.name, first_file, data);
      continue;
    }
    const auto [known, is_new] = matrix_members.try_emplace(*matrix, members.size());
    const bool is_kept = kept_matrices.contains(*matrix);
    if (is_new)
      members.push_back({{.form = is_kept ? Form::matrix : Form::left_out,
                          .name = *matrix,
                          .measure = column.measure,
                          .is_category = column.is_category}});
    if (!is_kept) continue;
    members[known->second].features.push_back(column.name);
    // A matrix holds float32, which is not enough for a label or an id.
    if (roles.contains(column.name) && singles.insert(column.name).second) {
      members.push_back({{.name = column.name, .is_category = column.is_category}});
    }
  }
  for (const auto& [name, member] : matrix_members) name_columns(members[member]);

  if (std::ranges::all_of(members,
                          [](const ChosenMember& member) { return member.stored.form == Form::left_out; })) {
    throw InputError("{} has no columns to convert; check data.drop", first_file.name);
  }
  if (!unreadable.empty()) {
    log.warn(fmt::format("{}: left out, for not having one number or text in each row: {}", first_file.name,
                         some_names(unreadable)));
  }
  return members;
}

}  // namespace coppice
