#include "table/open_table.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "io/source/data_limits.h"
#include "io/source/missing_words.h"
#include "io/source/text_record.h"
#include "table/expected_columns.h"
#include "table/table_categories.h"
#include "table/table_parts.h"

namespace coppice {
namespace {

ColumnHints hints_of(const TableRequest& request, const CsvSpec& csv) {
  ColumnHints hints{.label = request.label, .wanted = request.features};
  hints.wanted.insert(hints.wanted.end(), request.exact.begin(), request.exact.end());
  for (const auto& [column, trained] : request.trained) {
    if (trained.is_text || trained.quantity == Quantity::duration)
      hints.texts.push_back(request.exact[column]);
  }
  std::vector<bool> is_text(request.features.size());
  const MissingWords missing(csv.missing);
  for (const Categories& categories : request.categories) {
    is_text.at(categories.feature) = categories.are_text;
    for (const std::string& value : categories.values) {
      if (missing.among_text({value}))
        hints.known_words.emplace_back(request.features[categories.feature], value);
    }
  }
  // A text file spells its durations out, and they are read once the column is known to be text.
  for (const FeatureScale& scale : request.inputs ? request.inputs->scales : std::vector<FeatureScale>()) {
    if (scale.quantity == Quantity::duration) is_text.at(scale.feature) = true;
  }
  for (size_t feature = 0; feature < is_text.size(); ++feature) {
    (is_text[feature] ? hints.texts : hints.numbers).push_back(request.features[feature]);
  }
  return hints;
}

DescribedInput describe(const Reading& reading, const Input& input, const ColumnHints& hints) {
  return {input, input.describe(reading, input, hints)};
}

// Collective. With the notes that its reader has on the file.
Catalog shared_catalog(Comm& comm, const FoundFile& file, const FileTable* table, Log& log) {
  std::pair<Catalog, std::vector<std::string>> found;
  comm.agree([&] {
    Log relay([&](Log::Level level, const std::string& text) {
      if (level == Log::Level::note) found.second.push_back(text);
    });
    if (comm.rank() == file.inspector) found.first = table->catalog(relay);
  });
  broadcast_value(comm, found, file.inspector);
  for (const std::string& note : found.second) log.note(note);
  return std::move(found.first);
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

using Units = std::map<std::string, std::string>;

Units units_of(const Catalog& catalog, std::span<const std::string> features) {
  Units units;
  for (const size_t position : catalog.find_features(features)) {
    const CatalogColumn& column = catalog.columns()[position];
    if (!column.units.empty() && column.measure.quantity == Quantity::number)
      units[column.name] = column.units;
  }
  return units;
}

void check_same_units(const Catalog& catalog, const Units& known) {
  for (const CatalogColumn& column : catalog.columns()) {
    const auto found = known.find(column.name);
    if (found == known.end() || column.units.empty() || column.units == found->second) continue;
    throw InputError("{}: {} has the units {} there, but {} in the first training file; convert it",
                     catalog.file(), in_quotes(column.name), in_quotes(column.units),
                     in_quotes(found->second));
  }
}

// By feature.
std::vector<uint8_t> named_categorical(const Catalog& catalog, std::span<const std::string> features,
                                       std::span<const std::string> entries) {
  std::unordered_set<std::string_view> names;
  for (const CatalogColumn& column : catalog.columns()) {
    if (column.is_category) names.insert(column.name);
  }
  for (const size_t position : catalog.match("data.categorical", entries)) {
    names.insert(catalog.columns()[position].name);
  }
  std::vector<uint8_t> named(features.size());
  std::ranges::transform(features, named.begin(),
                         [&](const std::string& name) { return names.contains(name); });
  return named;
}

// Collective. A pass over the categorical features alone.
AgreedCategories learn_categories(const Reading& reading, const TableParts& parts,
                                  const TableRequest& request, std::span<const uint8_t> are_named) {
  std::vector<int32_t> features;
  std::vector<std::string> names;
  std::vector<uint8_t> are_text;
  for (int32_t feature = 0; feature < std::ssize(are_named); ++feature) {
    const bool is_text = parts.sort(feature) == Sort::text;
    if (!is_text && are_named[feature] == 0) continue;
    features.push_back(feature);
    names.push_back(request.features[feature]);
    are_text.push_back(is_text ? 1 : 0);
  }
  if (features.empty()) return {};
  const Table words(parts.files({.features = features, .are_words = true}), names, {}, {reading.comm.size()});
  AgreedCategories agreed =
      agree_on_categories(reading, words, are_text, request.missing, request.max_category_codes);
  for (size_t i = 0; i < features.size(); ++i) agreed.categories[i].feature = features[i];
  return agreed;
}

// The first file's columns, with the types that they turned out to have.
Catalog as_read(const Catalog& first, const TableParts& parts, const TableRequest& request) {
  if (!has_rows(first)) return first;
  std::vector<CatalogColumn> columns = first.columns();
  std::vector<size_t> positions = first.find_features(request.features);
  std::ranges::copy(first.find_exact(request.exact), std::back_inserter(positions));
  for (size_t column = 0; column < positions.size(); ++column) {
    CatalogColumn& listed = columns[positions[column]];
    const Sort sort = parts.sort(column);
    if (listed.content != CatalogColumn::Content::text || sort == Sort::text) continue;
    listed.content = CatalogColumn::Content::numbers;
    listed.measure = {static_cast<Quantity>(sort)};
  }
  return {first.file(), std::move(columns), first.advice()};
}

// Whether the job's or the file's marks on a column change the choice of features or of categories.
bool has_marked_columns(const Catalog& catalog, const FeatureChoice& choice) {
  return std::ranges::any_of(catalog.columns(), [&](const CatalogColumn& column) {
    const bool is_named_index = column.is_index && !column.name.starts_with("__") && column.name != "column0";
    return column.is_category || is_named_index ||
           (std::ranges::count(choice.categorical, column.name) > 0 &&
            std::ranges::count(choice.other_roles, column.name) > 0);
  });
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
  const DescribedInput described = describe(reading, input, hints_of(request, reading.data.csv));
  const InputRecord inputs = request.inputs.value_or(InputRecord());
  PartsRequest asked = like_training(request, reading.data);
  asked.check = [&](const Catalog& catalog) { check_same_units(catalog, inputs.units); };
  const auto parts =
      std::make_shared<const TableParts>(reading.comm, described, std::move(asked), reading.log);
  ColumnChoice columns = parts->all_columns();
  columns.scales = inputs.scales;
  return {parts->files(std::move(columns)),
          request.features,
          parts->exact_kinds(),
          {reading.comm.size(), request.categories, request.missing, inputs, parts}};
}

Table open_table(const Reading& reading, const Input& input, TableRequest request,
                 const FeatureChoice& choice) {
  const DescribedInput described = describe(reading, input, hints_of(request, reading.data.csv));
  const Catalog first = first_catalog(reading.comm, described, reading.log);
  std::vector<uint8_t> are_named;
  if (has_rows(first)) {
    request.features = choose_features(first, request, choice, reading.log);
    are_named = named_categorical(first, request.features, reading.data.categorical);
  }
  PartsRequest asked = for_training(request, reading.data);
  asked.columns.as_words = are_named;
  const Units units = units_of(first, request.features);
  asked.check = [&](const Catalog& catalog) {
    check_no_extra_features(catalog, request.features, choice);
    check_same_units(catalog, units);
  };
  const auto parts =
      std::make_shared<const TableParts>(reading.comm, described, std::move(asked), reading.log);
  AgreedCategories agreed = learn_categories(reading, *parts, request, are_named);

  InputRecord inputs{
      .is_from_sql = reading.data.sql_per_file.has_value(),
      .text = input.text ? *input.text : settled_text(reading.comm, input.files, described.tables),
      .units = units};
  for (int32_t feature = 0; feature < std::ssize(are_named); ++feature) {
    const Sort sort = parts->sort(feature);
    if (sort != Sort::numbers && sort != Sort::text)
      inputs.scales.push_back({feature, static_cast<Quantity>(sort)});
  }
  return {parts->files(parts->all_columns()),
          request.features,
          parts->exact_kinds(),
          {reading.comm.size(), std::move(agreed.categories), request.missing, std::move(inputs), parts,
           as_read(first, *parts, request),
           agreed.has_trimmed || parts->converts_times() || has_marked_columns(first, choice)}};
}

}  // namespace coppice
