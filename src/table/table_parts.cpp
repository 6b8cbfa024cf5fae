#include "table/table_parts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "comm/bytes.h"

namespace coppice {
namespace {

using Change = Conversion::Change;

constexpr size_t max_warnings = 5;  // a thousand parts may all give one

std::string_view name_of(Sort sort) {
  constexpr std::array<std::string_view, 5> names = {"numbers", "dates", "times of day", "durations", "text"};
  return names.at(static_cast<size_t>(sort));
}

// Calls `holds` for the cells of one column in turn, until it says no.
bool all_cells(const RowSource& source, size_t exact_column,
               const std::function<bool(const Cells&, size_t row)>& holds) {
  const TableFile file{.shape = source.shape(), .piece_starts = source.piece_starts()};
  ReadBuffers buffers;
  for (int64_t begin = 0, step = 16; begin < file.shape.rows; step = 64 << 10) {  // the first few often tell
    const int64_t end = std::min(file.block_end(begin, file.piece_starts.empty() ? step : 1), begin + step);
    const Cells cells = source.read_cells(exact_column, {begin, end}, buffers);
    for (size_t row = 0; row < cells.size(); ++row) {
      if (!holds(cells, row)) return false;
    }
    begin = end;
  }
  return true;
}

// Of the wanted columns that the file has in another spelling alone.
std::map<size_t, std::string> own_names_in(const Catalog& catalog, const ColumnRequest& request) {
  const auto is_there = [&](const std::string& name) { return catalog.has(name); };
  if (std::ranges::all_of(request.features, is_there) && std::ranges::all_of(request.exact, is_there))
    return {};
  std::vector<std::string> wanted = request.features;
  wanted.insert(wanted.end(), request.exact.begin(), request.exact.end());
  std::vector<std::string> own(catalog.columns().size());
  std::ranges::transform(catalog.columns(), own.begin(), &CatalogColumn::name);
  const std::vector<std::string> meant = respelt(own, wanted);
  std::map<std::string, std::string> by_wanted;
  for (size_t position = 0; position < own.size(); ++position) {
    if (meant[position] != own[position]) by_wanted[meant[position]] = own[position];
  }
  std::map<size_t, std::string> names;
  for (size_t column = 0; column < wanted.size(); ++column) {
    if (by_wanted.contains(wanted[column])) names[column] = by_wanted[wanted[column]];
  }
  return names;
}

}  // namespace

OddColumn FileFacts::column(size_t index) const {
  const auto found = std::ranges::lower_bound(odd, index, {}, &OddColumn::column);
  return found != odd.end() && found->column == index ? *found : OddColumn();
}

bool FileFacts::has_values_in(size_t column) const {
  return shape.rows > 0 && !std::ranges::binary_search(blank, column);
}

TableParts::TableParts(Comm& comm, const DescribedInput& described, PartsRequest request, Log& log)
    : files_(described.input.files),
      tables_(described.tables),
      scratch_(described.input.scratch),
      request_(std::move(request)),
      features_(request_.columns.features.size()),
      facts_(files_.size()) {
  learn_facts(comm, log);
  request_.check = nullptr;  // it refers to the caller's variables
  check_numbered_columns();
  settle_parsing();
  settle_sorts(comm);
}

// ---- Looking at each file

void TableParts::learn_facts(Comm& comm, Log& log) {
  ByteWriter writer;
  for_each_inspected(comm, files_, [&](size_t index) {
    Log said;
    const FileFacts facts = inspect(index, said);
    writer.put(index, facts, said.warnings().empty() ? "" : said.warnings().front());
  });
  std::map<size_t, std::string> warnings;
  for (const Bytes& part : comm.all_gather(writer.take())) {
    for (ByteReader reader(part); !reader.done();) {
      const auto index = reader.get<size_t>();
      facts_[index] = reader.get<FileFacts>();
      if (std::string warning = reader.get<std::string>(); !warning.empty())
        warnings[index] = std::move(warning);
      if (warnings.size() > max_warnings) warnings.erase(std::prev(warnings.end()));
    }
  }
  for (const auto& [index, warning] : warnings) log.warn(warning);
}

FileFacts TableParts::inspect(size_t file, Log& log) const {
  const Catalog catalog = tables_[file]->catalog(log);
  if (!has_rows(catalog)) {
    // Such a part has the table's columns, or none. Anything else may be all that is left of a part.
    const auto is_there = [&](const std::string& name) { return catalog.has(name); };
    if (catalog.columns().empty() || features_ == 0 ||
        std::ranges::any_of(request_.columns.features, is_there) ||
        std::ranges::any_of(request_.columns.exact, is_there)) {
      return {};
    }
    throw InputError(
        "{} has no rows and none of the table's columns; copy it again, or take it out of the input",
        catalog.file());
  }
  FileFacts facts;
  if (request_.may_respell) facts.own_names = own_names_in(catalog, request_.columns);
  const ColumnRequest asked = request_of(facts, all_columns());
  if (!request_.lacks_label.empty() && !catalog.has(asked.exact.at(0))) {
    throw InputError("{} has no label column {}; {}", catalog.file(), in_quotes(asked.exact[0]),
                     request_.lacks_label);
  }
  const std::vector<size_t> exact = catalog.find_exact(asked.exact);
  std::vector<size_t> positions = catalog.find_features(asked.features);
  positions.insert(positions.end(), exact.begin(), exact.end());
  request_.check(catalog);
  facts.numbered_columns = catalog.numbered_columns(asked.features);
  for (uint32_t column = 0; column < positions.size(); ++column) {
    const CatalogColumn& found = catalog.columns()[positions[column]];
    if (found.content == CatalogColumn::Content::text) {
      facts.odd.push_back({.column = column, .sort = Sort::text, .is_stored_as_text = true});
    } else if (found.measure.quantity != Quantity::number || use_of(column) == CellUse::copy) {
      facts.odd.push_back({column, sort_of(found.measure.quantity), found.measure});
    }
  }

  const auto source = tables_[file]->open(request_of(facts, all_columns()));
  facts.shape = source->shape();
  facts.piece_starts = source->piece_starts();
  for (size_t column = 0; column < exact.size(); ++column) facts.kinds.push_back(source->kind(column));
  for (OddColumn& odd : facts.odd) {
    if (use_of(odd.column) != CellUse::copy) continue;
    CellKind& kind = facts.kinds[odd.column - features_];
    if (kind == CellKind::text) odd = {.column = odd.column, .sort = Sort::text, .is_stored_as_text = true};
    if (odd.sort == Sort::numbers) continue;
    odd.sort = Sort::text;
    kind = CellKind::text;
  }
  read_text_as_times(file, facts);
  return facts;
}

// A text file's own reader has found its dates already.
void TableParts::read_text_as_times(size_t file, FileFacts& facts) const {
  std::vector<OddColumn*> texts;
  ColumnRequest request;
  for (OddColumn& odd : facts.odd) {
    const Expected& expected = request_.expected[odd.column];
    if (!odd.is_stored_as_text || !expected.may_parse) continue;
    if (files_[file].format == FileFormat::csv && expected.trained != Sort::durations) continue;
    texts.push_back(&odd);
    request.exact.push_back(name_in(facts, odd.column));
  }
  if (texts.empty()) return;
  const auto source = tables_[file]->open(request);
  for (size_t index = 0; index < texts.size(); ++index) {
    const auto trained = static_cast<Quantity>(request_.expected[texts[index]->column].trained);
    Quantity quantity = Quantity::number;
    const bool are_times = all_cells(*source, index, [&](const Cells& cells, size_t row) {
      const Quantity tried = trained == Quantity::number ? iso_quantity(cells.texts[row]) : trained;
      const std::optional<double> days = days_in_text(cells.texts[row], tried);
      if (!days || std::isnan(*days)) return days.has_value();
      const Quantity before = std::exchange(quantity, tried);
      return before == Quantity::number || before == tried;
    });
    if (!are_times) continue;
    texts[index]->says_nothing = quantity == Quantity::number;
    if (!texts[index]->says_nothing) texts[index]->sort = sort_of(quantity);
  }
}

// ---- Making the files agree

// A column that is known only by its index may be another one in a dataset of another width.
void TableParts::check_numbered_columns() const {
  int64_t expected = request_.numbered_columns;
  for (size_t index = 0; index < files_.size(); ++index) {
    const int64_t here = facts_[index].numbered_columns;
    if (expected == 0) expected = here;
    if (here == 0 || here == expected) continue;
    throw InputError(
        "{} has {} columns without names where the training rows have {}; give it the same columns, or "
        "name them in a feature_names attribute",
        files_[index].name, here, expected);
  }
}

// Text is read as times in all files or in none, so that it does not matter how the rows are divided.
void TableParts::settle_parsing() {
  std::map<size_t, std::set<Sort>> sorts;
  for (const FileFacts& facts : facts_) {
    for (const OddColumn& odd : facts.odd) {
      if (!odd.says_nothing) sorts[odd.column].insert(odd.sort);
    }
  }
  for (FileFacts& facts : facts_) {
    for (OddColumn& odd : facts.odd) {
      const Expected& expected = request_.expected[odd.column];
      if (!odd.is_stored_as_text || !expected.may_parse) continue;
      const std::set<Sort>& seen = sorts[odd.column];
      if (expected.allows(Sort::text)) {
        odd.sort = seen.size() == 1 ? *seen.begin() : Sort::text;
      } else if (odd.says_nothing && expected.trained != Sort::numbers) {
        odd.sort = expected.trained;
      }
      if (odd.sort != Sort::text && odd.column >= features_)
        facts.kinds[odd.column - features_] = CellKind::float64;
    }
  }
}

// A column with no values fits any sort, so where sorts differ the values have the last word.
void TableParts::settle_sorts(Comm& comm) {
  const std::vector<int32_t> doubts = columns_in_doubt();
  if (doubts.empty()) return;
  std::vector<int64_t> blank(files_.size() * doubts.size());
  for_each_inspected(comm, files_, [&](size_t index) {
    if (facts_[index].shape.rows == 0) return;
    const auto source = open(index, {.exact = doubts});
    for (size_t i = 0; i < doubts.size(); ++i) {
      blank[index * doubts.size() + i] = all_cells(*source, i, &Cells::is_missing) ? 1 : 0;
    }
  });
  comm.max(blank);
  for (size_t cell = 0; cell < blank.size(); ++cell) {
    if (blank[cell] != 0) facts_[cell / doubts.size()].blank.push_back(doubts[cell % doubts.size()]);
  }
  for (const int32_t column : doubts) check_one_sort(column);
}

std::vector<int32_t> TableParts::columns_in_doubt() const {
  std::set<size_t> doubts;
  const FileFacts* first = nullptr;
  for (const FileFacts& facts : facts_) {
    if (facts.shape.rows == 0) continue;
    if (first == nullptr) first = &facts;
    for (const FileFacts* either : {first, &facts}) {
      for (const OddColumn& odd : either->odd) {
        if (first->column(odd.column).sort != facts.column(odd.column).sort) doubts.insert(odd.column);
      }
    }
    for (size_t exact = 0; exact < facts.kinds.size(); ++exact) {
      if (facts.kinds[exact] != first->kinds[exact]) doubts.insert(features_ + exact);
    }
  }
  for (size_t column = 0; first != nullptr && column < request_.expected.size(); ++column) {
    if (!request_.expected[column].allows(first->column(column).sort)) doubts.insert(column);
  }
  return {doubts.begin(), doubts.end()};
}

void TableParts::check_one_sort(size_t column) const {
  const Expected& expected = request_.expected[column];
  std::optional<size_t> first;
  for (size_t index = 0; index < files_.size(); ++index) {
    if (!facts_[index].has_values_in(column)) continue;
    const Sort sort = facts_[index].column(column).sort;
    const auto refuse = [&](Sort other, std::string_view where) {
      throw InputError("{}: {} is {} there, but {} in {}; give it one type{}", files_[index].name,
                       in_quotes(name_in(facts_[index], column)), name_of(sort), name_of(other), where,
                       files_[index].format == FileFormat::csv ? ", with data.csv.types if need be" : "");
    };
    if (!expected.allows(sort)) refuse(expected.trained, "training");
    if (expected.may_mix) continue;
    if (!first) first = index;
    const Sort of_first = facts_[*first].column(column).sort;
    if (sort != of_first) refuse(of_first, files_[*first].name);
  }
}

// ---- What the files hold together

Sort TableParts::sort(size_t column) const {
  const auto first =
      std::ranges::find_if(facts_, [&](const FileFacts& facts) { return facts.has_values_in(column); });
  return first == facts_.end() ? Sort::numbers : first->column(column).sort;
}

Measure TableParts::measure(size_t column) const {
  std::optional<Measure> common;
  for (const FileFacts& facts : facts_) {
    if (!facts.has_values_in(column)) continue;
    const Measure own = facts.column(column).measure;
    common = common_measure(common.value_or(own), own);
  }
  return common.value_or(Measure());
}

bool TableParts::converts_times() const {
  return std::ranges::any_of(facts_, [](const FileFacts& facts) {
    return std::ranges::any_of(facts.odd, [](const OddColumn& odd) {
      return odd.sort == Sort::durations || (odd.is_stored_as_text && odd.sort != Sort::text);
    });
  });
}

std::vector<CellKind> TableParts::exact_kinds() const {
  std::vector<CellKind> kinds;
  for (size_t exact = 0; exact < request_.columns.exact.size(); ++exact) {
    std::optional<CellKind> kind;
    for (const FileFacts& facts : facts_) {
      if (!facts.has_values_in(features_ + exact)) continue;
      kind = common_kind(kind.value_or(facts.kinds[exact]), facts.kinds[exact]);
      if (!kind) throw std::logic_error("text and numbers in one column were not refused");
    }
    kinds.push_back(kind.value_or(CellKind::float64));
  }
  return kinds;
}

std::vector<CellKind> TableParts::feature_kinds(Comm& comm, const std::vector<int32_t>& features) const {
  std::vector<std::pair<size_t, CellKind>> mine;
  for_each_inspected(comm, files_, [&](size_t index) {
    if (facts_[index].shape.rows == 0) return;
    const auto source = open(index, {.exact = features});
    for (size_t i = 0; i < features.size(); ++i) {
      if (facts_[index].has_values_in(features[i])) mine.emplace_back(i, source->kind(i));
    }
  });
  constexpr auto kind_count = static_cast<size_t>(CellKind::text);
  std::vector<int64_t> is_seen(features.size() * kind_count);
  for (const auto& [i, kind] : mine) is_seen.at(i * kind_count + static_cast<size_t>(kind)) = 1;
  comm.max(is_seen);
  std::vector<CellKind> kinds(features.size(), CellKind::boolean);
  for (size_t cell = 0; cell < is_seen.size(); ++cell) {
    CellKind& kind = kinds[cell / kind_count];
    if (is_seen[cell] != 0) kind = common_kind(kind, static_cast<CellKind>(cell % kind_count)).value();
  }
  return kinds;
}

// ---- Opening a file

ColumnChoice TableParts::all_columns() const {
  ColumnChoice choice{std::vector<int32_t>(features_), std::vector<int32_t>(request_.columns.exact.size())};
  std::iota(choice.features.begin(), choice.features.end(), 0);
  std::iota(choice.exact.begin(), choice.exact.end(), static_cast<int32_t>(features_));
  return choice;
}

CellUse TableParts::use_of(size_t column) const {
  return column < features_ ? CellUse::as_read : request_.uses[column - features_];
}

const std::string& TableParts::name_in(const FileFacts& facts, size_t column) const {
  if (const auto own = facts.own_names.find(column); own != facts.own_names.end()) return own->second;
  return column < features_ ? request_.columns.features[column] : request_.columns.exact[column - features_];
}

ColumnRequest TableParts::request_of(const FileFacts& facts, const ColumnChoice& choice) const {
  ColumnRequest request{.missing = request_.columns.missing};
  for (const int32_t column : choice.features) {
    request.features.push_back(name_in(facts, column));
    request.as_words.push_back(
        choice.are_words || facts.column(column).is_stored_as_text ? 1 : request_.columns.as_words[column]);
  }
  for (const int32_t column : choice.exact) {
    request.exact.push_back(name_in(facts, column));
    request.verbatim.push_back(use_of(column) == CellUse::copy ? 1 : 0);
  }
  return request;
}

std::unique_ptr<RowSource> TableParts::open(size_t file, const ColumnChoice& choice) const {
  const FileFacts& facts = facts_[file];
  const bool stores_ticks =
      files_[file].format == FileFormat::parquet || files_[file].format == FileFormat::arrow;
  const auto conversion = [&](size_t position, size_t column) -> Conversion {
    const OddColumn odd = facts.column(column);
    if (odd.is_stored_as_text && odd.sort != Sort::text)
      return {position, Change::parse, {static_cast<Quantity>(odd.sort)}};
    Change change = Change::none;
    if (use_of(column) == CellUse::copy && odd.sort == Sort::text) change = Change::spell;
    if (use_of(column) == CellUse::role && odd.sort == Sort::text) change = Change::trim;
    if (request_.wants_ticks && stores_ticks && column < features_ && odd.sort == Sort::durations)
      change = Change::keep_ticks;
    return {position, change, odd.measure};
  };

  std::vector<Conversion> features;
  for (size_t position = 0; position < choice.features.size(); ++position) {
    const int32_t column = choice.features[position];
    Conversion feature = conversion(position, column);
    const auto scale = std::ranges::lower_bound(choice.scales, column, {}, &FeatureScale::feature);
    if (scale != choice.scales.end() && scale->feature == column) feature.origin = scale->origin;
    const bool is_changed = feature.change != Change::none || feature.origin != 0;
    if (is_changed && request_.columns.as_words[column] == 0) features.push_back(feature);
  }
  std::vector<Conversion> exact;
  for (size_t position = 0; position < choice.exact.size(); ++position) {
    const Conversion cells = conversion(position, choice.exact[position]);
    if (cells.change != Change::none) exact.push_back(cells);
  }
  ColumnRequest request = request_of(facts, choice);
  if (features.empty() && exact.empty()) return tables_[file]->open(request);
  return open_conformed(*tables_[file], std::move(request), std::move(features), std::move(exact));
}

std::vector<TableFile> TableParts::files(ColumnChoice choice) const {
  const auto chosen = std::make_shared<const ColumnChoice>(std::move(choice));
  std::vector<TableFile> files;
  for (size_t index = 0; index < files_.size(); ++index) {
    const FileFacts& facts = facts_[index];
    TableFile& file = files.emplace_back(TableFile{.name = files_[index].name,
                                                   .shape = facts.shape,
                                                   .numbered_columns = facts.numbered_columns,
                                                   .piece_starts = facts.piece_starts,
                                                   .holders = files_[index].holders});
    for (size_t position = 0; position < chosen->exact.size(); ++position) {
      if (!facts.has_values_in(chosen->exact[position])) file.blank_columns.push_back(position);
    }
    if (tables_[index] != nullptr)
      file.open = [self = shared_from_this(), index, chosen] { return self->open(index, *chosen); };
  }
  return files;
}

}  // namespace coppice
