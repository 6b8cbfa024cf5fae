#include "io/source/catalog.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

using std::size_t;

// A 2-D dataset is spoken of as a whole.
const std::string& shown_name(const CatalogColumn& column) {
  return column.in_matrix ? column.dataset : column.name;
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (names.empty() || names.back() != name) names.push_back(name);
}

}  // namespace

std::string some_names(std::span<const std::string> names) {
  const size_t shown = std::min<size_t>(names.size(), 12);
  std::string text;
  for (size_t i = 0; i < shown; ++i) text += (i == 0 ? "" : ", ") + in_quotes(names[i]);
  return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

Catalog::Catalog(std::string file, std::vector<CatalogColumn> columns, std::string advice)
    : file_(std::move(file)), columns_(std::move(columns)), advice_(std::move(advice)) {
  index_names();
}

void Catalog::index_names() {
  by_name_.clear();
  by_name_.reserve(columns_.size());
  for (size_t position = 0; position < columns_.size(); ++position) {
    by_name_.emplace(columns_[position].name, position);
  }
}

bool has_rows(const Catalog& catalog) {
  const auto may_have_rows = [](const CatalogColumn& column) {
    return column.rows != 0 || (column.in_matrix && column.content == CatalogColumn::Content::unreadable);
  };
  return std::ranges::any_of(catalog.columns(), may_have_rows);
}

std::vector<size_t> Catalog::named(const std::string& name, bool prefer_matrix) const {
  std::vector<size_t> preferred;
  std::vector<size_t> others;
  for (auto [at, end] = by_name_.equal_range(name); at != end; ++at) {
    (columns_[at->second].in_matrix == prefer_matrix ? preferred : others).push_back(at->second);
  }
  std::vector<size_t>& found = preferred.empty() ? others : preferred;
  std::ranges::sort(found);
  return std::move(found);
}

std::string Catalog::what_there_is(const std::string& wanted) const {
  std::vector<std::string> names;
  std::vector<std::string> shown;
  for (const CatalogColumn& column : columns_) {
    if (column.dataset == wanted && column.name != wanted) {
      return fmt::format("that dataset holds several columns, so name one, such as {}",
                         in_quotes(column.name));
    }
    names.push_back(column.name);
    add_once(shown, shown_name(column));
  }
  const auto nearest = nearest_name(wanted, names);
  return fmt::format("it has {}{}{}", some_names(shown), advice_,
                     nearest ? fmt::format("; did you mean {}?", in_quotes(*nearest)) : "");
}

std::vector<size_t> Catalog::find(std::span<const std::string> names, bool prefer_matrix) const {
  std::vector<size_t> positions;
  std::vector<std::string> absent;
  for (const std::string& name : names) {
    const std::vector<size_t> found = named(name, prefer_matrix);
    if (found.empty()) {
      absent.push_back(name);
      continue;
    }
    const CatalogColumn& column = columns_[found[0]];
    if (found.size() > 1 && column.dataset == columns_[found[1]].dataset) {
      throw InputError("{} has two columns named {}; give each a name of its own", file_, in_quotes(name));
    }
    if (found.size() > 1) {
      throw InputError("{} has two columns named {}, in {} and in {}; give each a name of its own", file_,
                       in_quotes(name), in_quotes(column.dataset), in_quotes(columns_[found[1]].dataset));
    }
    if (column.content == CatalogColumn::Content::unreadable) {
      throw InputError("{}: {} is {}; store it as plain numbers or text, or leave it out with data.drop",
                       file_, in_quotes(shown_name(column)), column.problem);
    }
    positions.push_back(found[0]);
  }
  if (!absent.empty()) {
    throw InputError("{} has no column{} {}; {}", file_, absent.size() > 1 ? "s" : "", some_names(absent),
                     what_there_is(absent[0]));
  }
  return positions;
}

std::vector<size_t> Catalog::find_features(std::span<const std::string> names) const {
  return find(names, true);
}

std::vector<size_t> Catalog::find_exact(std::span<const std::string> names) const {
  return find(names, false);
}

int64_t Catalog::numbered_columns(std::span<const std::string> features) const {
  std::set<std::string_view> datasets;
  for (const size_t position : find_features(features)) datasets.insert(columns_[position].dataset);
  return std::ranges::count_if(columns_, [&](const CatalogColumn& column) {
    return column.numbered && datasets.contains(column.dataset);
  });
}

std::int64_t Catalog::common_rows(std::span<const size_t> positions) const {
  if (positions.empty()) return 0;
  const CatalogColumn& first = columns_[positions[0]];
  for (const size_t position : positions) {
    const CatalogColumn& other = columns_[position];
    if (other.rows == first.rows) continue;
    throw InputError("{}: {} has {} rows but {} has {}; every column in use needs one value for each row",
                     file_, in_quotes(shown_name(first)), first.rows, in_quotes(shown_name(other)),
                     other.rows);
  }
  return first.rows;
}

std::vector<size_t> Catalog::readable(const std::string& label) const {
  std::vector<size_t> positions;
  std::map<int64_t, int64_t> lengths;
  for (size_t position = 0; position < columns_.size(); ++position) {
    if (columns_[position].content == CatalogColumn::Content::unreadable) continue;
    positions.push_back(position);
    ++lengths[columns_[position].rows];
  }
  if (positions.empty()) return positions;
  int64_t rows =
      std::ranges::max_element(lengths, {}, [](const auto& length) { return length.second; })->first;
  for (const size_t position : named(label, false)) {
    if (columns_[position].content != CatalogColumn::Content::unreadable) rows = columns_[position].rows;
  }
  std::erase_if(positions, [&](size_t position) { return columns_[position].rows != rows; });
  return positions;
}

// A name that exists as written is no pattern.
std::vector<size_t> Catalog::matching(const std::string& entry) const {
  std::vector<size_t> found = named(entry, true);
  const auto collect = [&](const auto& matches) {
    if (!found.empty()) return;
    for (size_t position = 0; position < columns_.size(); ++position) {
      if (matches(columns_[position])) found.push_back(position);
    }
  };
  collect([&](const CatalogColumn& column) { return column.dataset == entry; });
  collect([&](const CatalogColumn& column) {
    return fnmatch(entry.c_str(), column.name.c_str(), 0) == 0 ||
           fnmatch(entry.c_str(), column.dataset.c_str(), 0) == 0;
  });
  return found;
}

std::vector<bool> Catalog::excluded_by(const FeatureChoice& choice, bool with_roles) const {
  std::vector<bool> excluded(columns_.size());
  const auto exclude = [&](const std::vector<size_t>& positions) {
    for (const size_t position : positions) excluded[position] = true;
  };
  if (with_roles) {
    for (size_t position = 0; position < columns_.size(); ++position)
      excluded[position] = columns_[position].is_index;
    for (const bool in_matrix : {false, true}) {
      for (const std::string& name : choice.other_roles) exclude(named(name, in_matrix));
    }
    for (const std::string& name : choice.categorical) {
      for (const size_t position : named(name, true)) excluded[position] = false;
    }
    for (const bool in_matrix : {false, true}) exclude(named(choice.label, in_matrix));
  }
  for (const std::string& entry : choice.drop) exclude(matching(entry));
  return excluded;
}

std::vector<size_t> Catalog::default_features(const std::vector<bool>& excluded) const {
  std::vector<std::string> matrices;
  std::vector<size_t> in_matrices;
  std::vector<size_t> others;
  for (size_t position = 0; position < columns_.size(); ++position) {
    const CatalogColumn& column = columns_[position];
    if (excluded[position] || column.rows < 0) continue;
    if (column.in_matrix) add_once(matrices, column.dataset);
    (column.in_matrix ? in_matrices : others).push_back(position);
  }
  if (matrices.size() > 1) {
    throw InputError("{} has several 2-D datasets, {}; say which to use with data.features", file_,
                     some_names(matrices));
  }
  return matrices.empty() ? others : in_matrices;
}

std::vector<size_t> Catalog::choose(const FeatureChoice& choice) const {
  std::vector<bool> excluded = excluded_by(choice, true);
  if (choice.features.empty()) return default_features(excluded);

  std::vector<bool> unavailable = excluded_by(choice, false);
  std::vector<size_t> chosen;
  for (const std::string& entry : choice.features) {
    if (entry == choice.label) {
      throw InputError("data.features lists the label, {}; take it out", in_quotes(entry));
    }
    for (const size_t position : matching(entry)) {
      const bool needs_naming = excluded[position] || columns_[position].rows < 0;
      if (unavailable[position] || (needs_naming && columns_[position].name != entry)) continue;
      unavailable[position] = true;
      chosen.push_back(position);
    }
  }
  return chosen;
}

std::vector<size_t> Catalog::match(std::string_view key, std::span<const std::string> entries) const {
  std::vector<size_t> all;
  for (const std::string& entry : entries) {
    const std::vector<size_t> found = matching(entry);
    if (found.empty()) {
      throw InputError("{}: {} matches no column of {}; {}", key, in_quotes(entry), file_,
                       what_there_is(entry));
    }
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

void Catalog::check_entries_match(const FeatureChoice& choice) const {
  match("data.features", choice.features);
  match("data.drop", choice.drop);
}

std::vector<std::string> Catalog::left_out(const FeatureChoice& choice,
                                           std::span<const size_t> chosen) const {
  std::vector<bool> accounted_for = excluded_by(choice, true);
  std::vector<std::string> matrices_in_use;
  for (const size_t position : chosen) {
    accounted_for[position] = true;
    if (columns_[position].in_matrix) add_once(matrices_in_use, columns_[position].dataset);
  }
  std::vector<std::string> names;
  for (size_t position = 0; position < columns_.size(); ++position) {
    if (accounted_for[position]) continue;
    const CatalogColumn& column = columns_[position];
    const bool partly_used = std::ranges::find(matrices_in_use, column.dataset) != matrices_in_use.end();
    add_once(names, partly_used ? column.name : shown_name(column));
  }
  return names;
}

}  // namespace coppice
