#include "data/open_table.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "data/input_folders.h"
#include "data/input_formats.h"
#include "data/input_union.h"
#include "data/table_categories.h"
#include "data/table_parts.h"
#include "source/data_limits.h"
#include "source/numbers.h"

namespace coppice {
namespace {

ColumnHints hints_of(const TableRequest& request) {
  ColumnHints hints{.label = request.label, .wanted = request.features, .texts = request.text_columns};
  hints.wanted.insert(hints.wanted.end(), request.exact.begin(), request.exact.end());
  std::vector<bool> is_text(request.features.size());
  for (const Categories& categories : request.categories)
    is_text.at(categories.feature) = categories.are_text;
  for (size_t feature = 0; feature < is_text.size(); ++feature) {
    (is_text[feature] ? hints.texts : hints.numbers).push_back(request.features[feature]);
  }
  return hints;
}

DescribedInput describe(const Reading& reading, const Input& input, const ColumnHints& hints) {
  FileTables tables = describe_files(reading, input.files, hints);
  for (size_t index = 0; index < tables.size(); ++index) {
    tables[index] = with_folder_columns(tables[index], input.files[index], input.folder_columns, hints);
  }
  return {input, std::move(tables)};
}

// Collective. With the notes that its reader has on the file.
Catalog shared_catalog(Comm& comm, const FoundFile& file, const FileTable* table, Log& log) {
  Bytes message;
  comm.agree([&] {
    if (comm.rank() != file.inspector) return;
    std::vector<std::string> notes;
    Log relay([&](Log::Level level, const std::string& text) {
      if (level == Log::Level::note) notes.push_back(text);
    });
    ByteWriter writer;
    table->catalog(relay).write(writer);
    for (const std::string& note : notes) writer.put_text(note);
    message = writer.take();
  });
  comm.broadcast(message, file.inspector);
  ByteReader reader(message);
  Catalog catalog = Catalog::read(reader);
  while (!reader.done()) log.note(reader.get_text());
  return catalog;
}

// Collective. Of the first file with rows or, failing that, of the first with columns.
Catalog first_catalog(Comm& comm, const DescribedInput& described, Log& log) {
  Catalog without_rows;
  for (size_t index = 0; index < described.tables.size(); ++index) {
    Catalog catalog = shared_catalog(comm, described.input.files[index], described.tables[index].get(), log);
    if (has_rows(catalog)) return catalog;
    if (without_rows.columns().empty()) without_rows = std::move(catalog);
  }
  return without_rows;
}

std::vector<std::string> choose_features(const Catalog& catalog, const TableRequest& request,
                                         const FeatureChoice& choice, Log& log) {
  catalog.find_exact(request.exact);  // a wrong label would otherwise show as a puzzling choice
  catalog.check_entries_match(choice);
  const std::vector<size_t> chosen = catalog.choose(choice);
  const std::vector<std::string> left_out = catalog.left_out(choice, chosen);
  if (chosen.empty()) {
    throw InputError("{} has no features{}; add columns, or check data.features and data.drop",
                     catalog.file(), left_out.empty() ? "" : " (left out: " + some_names(left_out) + ")");
  }
  if (std::ssize(chosen) > max_feature_count) {
    throw InputError("{} has {} features, past the limit of 2^22; choose some with data.features",
                     catalog.file(), chosen.size());
  }
  if (!left_out.empty()) {
    log.note(fmt::format("{}: not used: {}; data.features chooses the features", catalog.file(),
                         some_names(left_out)));
  }
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const size_t position : chosen) names.push_back(catalog.columns()[position].name);
  // Other files, and prediction, find a feature by its name, so that must lead back to it.
  const std::vector<size_t> found = catalog.find_features(names);
  if (const auto [mine, other] = std::ranges::mismatch(chosen, found); mine != chosen.end()) {
    throw InputError("{} has two columns named {}, in {} and in {}; give each a name of its own",
                     catalog.file(), in_quotes(catalog.columns()[*mine].name),
                     in_quotes(catalog.columns()[*mine].dataset),
                     in_quotes(catalog.columns()[*other].dataset));
  }
  return names;
}

void refuse_extra_columns(const Catalog& catalog, std::span<const std::string> extra) {
  if (extra.empty()) return;
  throw InputError(
      "{} has {}, which the first file lacks; give all files the same columns, or choose with "
      "data.features",
      catalog.file(), some_names(extra));
}

// Numbered columns are left to the check of their datasets' widths.
void check_no_extra_columns(const Catalog& catalog, const Catalog& first, const DataSpec& data) {
  const auto matched_by = [&](const std::vector<std::string>& entries) {
    std::vector<bool> matched(catalog.columns().size());
    for (const std::string& entry : entries) {
      for (const size_t position : catalog.matching(entry)) matched[position] = true;
    }
    return matched;
  };
  const std::vector<bool> listed = matched_by(data.features);
  const std::vector<bool> dropped = matched_by(data.drop);
  std::vector<std::string> extra;
  for (const size_t position : catalog.readable(data.label)) {
    const CatalogColumn& column = catalog.columns()[position];
    const bool is_wanted = data.features.empty() ? !column.is_index : listed[position];
    if (is_wanted && !dropped[position] && !column.numbered && !first.has(column.name))
      extra.push_back(column.name);
  }
  refuse_extra_columns(catalog, extra);
}

// Otherwise the features would depend on which file comes first.
void check_no_extra_features(const Catalog& catalog, std::span<const std::string> features,
                             const FeatureChoice& choice) {
  const std::unordered_set<std::string_view> known(features.begin(), features.end());
  std::vector<std::string> extra;
  for (const size_t position : catalog.choose(choice)) {
    const std::string& name = catalog.columns()[position].name;
    if (!known.contains(name)) extra.push_back(name);
  }
  refuse_extra_columns(catalog, extra);
}

// By feature.
std::vector<uint8_t> named_categorical(const Catalog& catalog, std::span<const std::string> features,
                                       std::span<const std::string> entries) {
  std::unordered_set<std::string_view> names;
  for (const size_t position : catalog.match("data.categorical", entries)) {
    names.insert(catalog.columns()[position].name);
  }
  std::vector<uint8_t> named(features.size());
  std::ranges::transform(features, named.begin(),
                         [&](const std::string& name) { return names.contains(name); });
  return named;
}

// Collective. A pass over the categorical features alone.
std::vector<Categories> learn_categories(const Reading& reading, const DescribedInput& described,
                                         const ColumnRequest& columns, std::span<const uint8_t> are_text,
                                         int most_codes) {
  PartsRequest request;
  std::vector<int32_t> features;
  std::vector<uint8_t> chosen_are_text;
  for (int32_t feature = 0; feature < std::ssize(are_text); ++feature) {
    if (are_text[feature] == 0 && columns.as_words[feature] == 0) continue;
    features.push_back(feature);
    chosen_are_text.push_back(are_text[feature]);
    request.columns.features.push_back(columns.features[feature]);
  }
  if (features.empty()) return {};
  request.columns.as_words.assign(features.size(), 1);
  request.expected.assign(features.size(), Expected::text_like_numbers);
  Log said_already;
  const Table words(inspect_parts(reading.comm, described, request, said_already).files,
                    request.columns.features, {}, {.ranks = reading.comm.size()});
  std::vector<Categories> all =
      agree_on_categories(reading, words, chosen_are_text, columns.missing, most_codes);
  for (size_t i = 0; i < all.size(); ++i) all[i].feature = features[i];
  return all;
}

// Postcodes that were text in training may well be numbers in another file. Towns may not.
Expected expected_of(const Categories& categories) {
  if (!categories.are_text) return Expected::numbers;
  const auto is_like_number = [](const std::string& value) {
    return parse_whole<double>(value) || value == "true" || value == "false";
  };
  return std::ranges::any_of(categories.values, is_like_number) ? Expected::text_like_numbers
                                                                : Expected::text;
}

Table table_of(const Reading& reading, TableParts parts, const TableRequest& request,
               std::vector<Categories> categories) {
  for (const Categories& one : categories) parts.holds_integers[one.feature] = 0;
  return {std::move(parts.files),
          request.features,
          std::move(parts.kinds),
          {reading.comm.size(), std::move(categories), request.missing, std::move(parts.holds_integers)}};
}

PartsRequest parts_request(const TableRequest& request, Expected expected) {
  const size_t features = request.features.size();
  return {{request.features, std::vector<uint8_t>(features), request.exact, request.missing},
          std::vector(features, expected),
          request.numbered_columns};
}

}  // namespace

Catalog first_catalog(const Reading& reading, const Input& input) {
  Log said_later;
  return first_catalog(reading.comm, describe(reading, input, {.label = reading.data.label}), said_later);
}

Catalog common_catalog(const Reading& reading, const Input& input) {
  Log said_later;
  const DescribedInput described = describe(reading, input, {.label = reading.data.label});
  Catalog first = first_catalog(reading.comm, described, said_later);
  for_each_inspected(reading.comm, input.files, [&](size_t index) {
    const Catalog catalog = described.tables[index]->catalog(said_later);
    if (has_rows(catalog)) check_no_extra_columns(catalog, first, reading.data);
  });
  return first;
}

Table open_table(const Reading& reading, const Input& input, const TableRequest& request) {
  PartsRequest asked = parts_request(request, Expected::numbers);
  for (const Categories& categories : request.categories) {
    asked.columns.as_words.at(categories.feature) = 1;
    asked.expected[categories.feature] = expected_of(categories);
  }
  const DescribedInput described = describe(reading, input, hints_of(request));
  return table_of(reading, inspect_parts(reading.comm, described, asked, reading.log), request,
                  request.categories);
}

Table open_table(const Reading& reading, const Input& input, TableRequest request,
                 const FeatureChoice& choice) {
  const DescribedInput described = describe(reading, input, hints_of(request));
  const Catalog first = first_catalog(reading.comm, described, reading.log);
  if (has_rows(first)) request.features = choose_features(first, request, choice, reading.log);
  PartsRequest asked = parts_request(request, Expected::anything);
  if (has_rows(first)) {
    asked.columns.as_words = named_categorical(first, request.features, reading.data.categorical);
  }
  asked.check = [&](const Catalog& catalog) { check_no_extra_features(catalog, request.features, choice); };
  TableParts parts = inspect_parts(reading.comm, described, asked, reading.log);
  std::vector<Categories> categories =
      learn_categories(reading, described, asked.columns, parts.are_text, request.max_category_codes);
  return table_of(reading, std::move(parts), request, std::move(categories));
}

}  // namespace coppice
