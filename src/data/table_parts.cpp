#include "data/table_parts.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "data/input_union.h"

namespace coppice {
namespace {

constexpr size_t max_warnings = 5;  // a thousand parts may all give one

enum class Sort : uint8_t { numbers, text, dates };
constexpr std::array<std::string_view, 3> sort_names = {"numbers", "text", "dates"};

// Columns are counted through the features, and on through the exact columns.
struct SortedColumn {
  uint32_t column = 0;
  Sort sort = Sort::numbers;
};

// What one rank learns of a file and tells the others.
struct FileFacts {
  SourceShape shape;
  std::vector<int64_t> piece_starts;
  int64_t numbered_columns = 0;
  std::vector<CellKind> kinds;
  std::vector<SortedColumn> not_numbers;  // ascending
  std::vector<size_t> blank;              // the columns in doubt that have no values here, ascending

  Sort sort_of(size_t column) const {
    const auto found = std::ranges::lower_bound(not_numbers, column, {}, &SortedColumn::column);
    return found != not_numbers.end() && found->column == column ? found->sort : Sort::numbers;
  }

  bool has_values_in(size_t column) const {
    return shape.rows > 0 && !std::ranges::binary_search(blank, column);
  }
};

ColumnRequest with_text_as_words(ColumnRequest request, std::span<const SortedColumn> not_numbers) {
  for (const SortedColumn& odd : not_numbers) {
    if (odd.sort == Sort::text && odd.column < request.features.size()) request.as_words[odd.column] = 1;
  }
  return request;
}

bool is_blank(const RowSource& source, size_t exact_column) {
  const SourceShape shape = source.shape();
  const TableFile file{.shape = shape, .piece_starts = source.piece_starts()};
  ReadBuffers buffers;
  for (int64_t begin = 0; begin < shape.rows;) {
    const int64_t end = std::min(file.block_end(begin), begin + (64 << 10));
    const Cells cells = source.read_cells(exact_column, {begin, end}, buffers);
    for (size_t row = 0; row < cells.size(); ++row) {
      if (!cells.is_missing(row)) return false;
    }
    begin = end;
  }
  return true;
}

class Inspection {
 public:
  Inspection(Comm& comm, const DescribedInput& described, const PartsRequest& request)
      : comm_(comm),
        files_(described.input.files),
        tables_(described.tables),
        request_(request),
        features_(request.columns.features.size()),
        facts_(files_.size()),
        integers_(features_) {}

  // Collective.
  void learn_facts(Log& log) {
    ByteWriter writer;
    for_each_inspected(comm_, files_, [&](size_t index) {
      Log said;
      const FileFacts facts = inspect(*tables_[index], said);
      writer.put(index);
      writer.put(facts.shape);
      writer.put_all(facts.piece_starts);
      writer.put(facts.numbered_columns);
      writer.put_all(facts.kinds);
      writer.put_all(facts.not_numbers);
      writer.put_text(said.warnings().empty() ? "" : said.warnings().front());
    });
    comm_.max(integers_);
    std::map<size_t, std::string> warnings;
    for (const Bytes& part : comm_.all_gather(writer.take())) {
      for (ByteReader reader(part); !reader.done();) {
        const auto index = reader.get<size_t>();
        facts_[index] = {reader.get<SourceShape>(), reader.get_all<int64_t>(), reader.get<int64_t>(),
                         reader.get_all<CellKind>(), reader.get_all<SortedColumn>()};
        if (std::string warning = reader.get_text(); !warning.empty()) warnings[index] = std::move(warning);
        if (warnings.size() > max_warnings) warnings.erase(std::prev(warnings.end()));
      }
    }
    for (const auto& [index, warning] : warnings) log.warn(warning);
  }

  // Collective. A column with no values fits any kind, so where kinds differ the values have the last word.
  void settle_kinds() {
    const std::vector<size_t> doubts = columns_in_doubt();
    if (doubts.empty()) return;
    std::vector<int64_t> blank(files_.size() * doubts.size());
    for_each_inspected(comm_, files_, [&](size_t index) {
      if (facts_[index].shape.rows == 0) return;
      ColumnRequest columns;
      for (const size_t column : doubts) columns.exact.push_back(name_of(column));
      const auto source = tables_[index]->open(columns);
      for (size_t i = 0; i < doubts.size(); ++i)
        blank[index * doubts.size() + i] = is_blank(*source, i) ? 1 : 0;
    });
    comm_.max(blank);
    for (size_t cell = 0; cell < blank.size(); ++cell) {
      if (blank[cell] != 0) facts_[cell / doubts.size()].blank.push_back(doubts[cell % doubts.size()]);
    }
    for (const size_t column : doubts) check_one_sort(column);
  }

  // A column that is known only by its index may be another one in a dataset of another width.
  void check_numbered_columns() const {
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

  TableParts parts(const std::shared_ptr<void>& scratch) const {
    TableParts parts{.are_text = std::vector<uint8_t>(features_),
                     .holds_integers = {integers_.begin(), integers_.end()}};
    for (size_t exact = 0; exact < request_.columns.exact.size(); ++exact)
      parts.kinds.push_back(kind_of(exact));
    const auto columns = std::make_shared<const ColumnRequest>(request_.columns);
    for (size_t index = 0; index < files_.size(); ++index) {
      const FileFacts& facts = facts_[index];
      for (const auto [column, sort] : facts.not_numbers) {
        if (column < features_ && sort == Sort::text && facts.has_values_in(column))
          parts.are_text[column] = 1;
      }
      TableFile& file = parts.files.emplace_back(TableFile{.name = files_[index].name,
                                                           .shape = facts.shape,
                                                           .numbered_columns = facts.numbered_columns,
                                                           .piece_starts = facts.piece_starts,
                                                           .holders = files_[index].holders});
      for (const size_t column : facts.blank) {
        if (column >= features_) file.blank_columns.push_back(column - features_);
      }
      if (tables_[index] == nullptr) continue;
      // It holds on to the scratch folder, in which the file may lie.
      file.open = [table = tables_[index], columns, not_numbers = facts.not_numbers, scratch] {
        return table->open(with_text_as_words(*columns, not_numbers));
      };
    }
    return parts;
  }

 private:
  // A part without rows has the table's columns, or none. Anything else may be all that is left of a part.
  void warn_if_foreign(const Catalog& catalog, Log& log) const {
    const auto is_there = [&](const std::string& name) { return catalog.has(name); };
    if (catalog.columns().empty() || features_ == 0 ||
        std::ranges::any_of(request_.columns.features, is_there) ||
        std::ranges::any_of(request_.columns.exact, is_there)) {
      return;
    }
    log.warn(
        fmt::format("{} has no rows and none of the table's columns, so it is passed over; if it is a "
                    "part, copy it again",
                    catalog.file()));
  }

  FileFacts inspect(const FileTable& table, Log& log) {
    const Catalog catalog = table.catalog(log);
    if (!has_rows(catalog)) {
      warn_if_foreign(catalog, log);
      return {};
    }
    const std::vector<size_t> exact = catalog.find_exact(request_.columns.exact);
    std::vector<size_t> positions = catalog.find_features(request_.columns.features);
    positions.insert(positions.end(), exact.begin(), exact.end());
    request_.check(catalog);

    FileFacts facts{.numbered_columns = catalog.numbered_columns(request_.columns.features)};
    for (uint32_t column = 0; column < positions.size(); ++column) {
      const CatalogColumn& found = catalog.columns()[positions[column]];
      if (found.content == CatalogColumn::Content::text) {
        facts.not_numbers.push_back({column, Sort::text});
      } else if (found.is_date) {
        facts.not_numbers.push_back({column, Sort::dates});
      }
    }
    const auto source = table.open(with_text_as_words(request_.columns, facts.not_numbers));
    facts.shape = source->shape();
    facts.piece_starts = source->piece_starts();
    for (size_t column = 0; column < exact.size(); ++column) facts.kinds.push_back(source->kind(column));
    for (size_t feature = 0; feature < features_; ++feature) {
      if (source->holds_integers(feature)) integers_[feature] = 1;
    }
    return facts;
  }

  const std::string& name_of(size_t column) const {
    return column < features_ ? request_.columns.features[column]
                              : request_.columns.exact[column - features_];
  }

  bool is_expected(size_t column, Sort sort) const {
    const Expected expected = column < features_ ? request_.expected[column] : Expected::anything;
    return expected != (sort == Sort::text ? Expected::numbers : Expected::text);
  }

  std::vector<size_t> columns_in_doubt() const {
    std::set<size_t> doubts;
    const FileFacts* first = nullptr;
    for (const FileFacts& facts : facts_) {
      if (facts.shape.rows == 0) continue;
      if (first == nullptr) first = &facts;
      for (const FileFacts* either : {first, &facts}) {
        for (const SortedColumn& odd : either->not_numbers) {
          if (first->sort_of(odd.column) != facts.sort_of(odd.column)) doubts.insert(odd.column);
        }
      }
      for (size_t exact = 0; exact < facts.kinds.size(); ++exact) {
        if (facts.kinds[exact] != first->kinds[exact]) doubts.insert(features_ + exact);
      }
    }
    for (size_t feature = 0; first != nullptr && feature < features_; ++feature) {
      if (!is_expected(feature, first->sort_of(feature))) doubts.insert(feature);
    }
    return {doubts.begin(), doubts.end()};
  }

  void check_one_sort(size_t column) const {
    std::optional<size_t> first;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (!facts_[index].has_values_in(column)) continue;
      const Sort sort = facts_[index].sort_of(column);
      const auto refuse = [&](Sort other, std::string_view where) {
        throw InputError("{}: {} is {} there, but {} in {}; give it one type{}", files_[index].name,
                         in_quotes(name_of(column)), sort_names.at(static_cast<size_t>(sort)),
                         sort_names.at(static_cast<size_t>(other)), where,
                         files_[index].format == FileFormat::csv ? ", with data.csv.types if need be" : "");
      };
      if (!is_expected(column, sort)) refuse(sort == Sort::text ? Sort::numbers : Sort::text, "training");
      if (column < features_ && request_.expected[column] == Expected::text_like_numbers) continue;
      if (!first) first = index;
      if (sort != facts_[*first].sort_of(column)) refuse(facts_[*first].sort_of(column), files_[*first].name);
    }
  }

  CellKind kind_of(size_t exact) const {
    std::optional<CellKind> kind;
    for (const FileFacts& facts : facts_) {
      if (!facts.has_values_in(features_ + exact)) continue;
      kind = common_kind(kind.value_or(facts.kinds[exact]), facts.kinds[exact]);
      if (!kind) throw std::logic_error("text and numbers in one column were not refused");
    }
    return kind.value_or(CellKind::float64);
  }

  Comm& comm_;
  const std::vector<FoundFile>& files_;
  const FileTables& tables_;
  const PartsRequest& request_;
  size_t features_;
  std::vector<FileFacts> facts_;
  std::vector<int64_t> integers_;
};

}  // namespace

bool has_rows(const Catalog& catalog) {
  const auto may_have_rows = [](const CatalogColumn& column) {
    return column.rows != 0 || (column.in_matrix && column.content == CatalogColumn::Content::unreadable);
  };
  return std::ranges::any_of(catalog.columns(), may_have_rows);
}

TableParts inspect_parts(Comm& comm, const DescribedInput& described, const PartsRequest& request, Log& log) {
  Inspection inspection(comm, described, request);
  inspection.learn_facts(log);
  inspection.check_numbered_columns();
  inspection.settle_kinds();
  return inspection.parts(described.input.scratch);
}

}  // namespace coppice
