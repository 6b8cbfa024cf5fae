#include "io/csv/column_types.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/text.h"
#include "io/csv/date_orders.h"
#include "io/csv/decimal_marks.h"
#include "io/source/characters.h"

namespace coppice {
namespace {

using enum CellTrait;
using Declared = ColumnType::Kind;

// Words are strays, and no categories, if they are this rare, or this few among so many distinct numbers.
constexpr int64_t cells_per_stray = 20;
constexpr int few_distinct = 3;
constexpr int many_distinct = 16;

bool matches(const std::string& entry, const std::string& name) {
  return entry == name || fnmatch(entry.c_str(), name.c_str(), 0) == 0;
}

bool any_matches(std::span<const std::string> entries, const std::string& name) {
  return std::ranges::any_of(entries, [&](const std::string& entry) { return matches(entry, name); });
}

// Whether the query names the column, or takes columns wholesale.
bool query_may_use(const std::string& query, const std::string& name) {
  const std::string text = lower_case(query);
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && (is_ascii_letter(text[at]) || is_ascii_digit(text[at]) || text[at] == '_');
  };
  const auto has_word = [&](const std::string& wanted) {
    for (size_t at = text.find(wanted); at != std::string::npos; at = text.find(wanted, at + 1)) {
      if (!is_in_word(at - 1) && !is_in_word(at + wanted.size())) return true;
    }
    return false;
  };
  if (!has_word("select") || has_word("columns") || has_word(lower_case(name))) return true;
  for (size_t at = text.find('*', 1); at != std::string::npos; at = text.find('*', at + 1)) {
    const std::string_view before(text.data(), text.find_last_not_of(" \t\r\n", at - 1) + 1);
    for (const std::string_view lead : {"select", "distinct", ",", "."}) {
      if (before.ends_with(lead)) return true;
    }
  }
  return false;
}

CellTrait commonest_value(const ColumnEvidence& seen) {
  return std::max({number, date, boolean},
                  [&](CellTrait a, CellTrait b) { return seen.count(a) < seen.count(b); });
}

// The first cell that is not of this kind, or null. Among 0 and 1, false and true are numbers.
const CellExample* first_stray(const ColumnEvidence& seen, CellTrait kind) {
  const bool are_bits = !seen.has(beyond_one);
  const CellExample* first = nullptr;
  for (const CellTrait other : {word, date, boolean, number}) {
    if (other == kind || !seen.has(other)) continue;
    if (are_bits && std::min(kind, other) == number && std::max(kind, other) == boolean) continue;
    const CellExample& example = seen.first(other);
    if (first == nullptr || std::tie(example.file, example.line) < std::tie(first->file, first->line))
      first = &example;
  }
  return first;
}

bool is_text(const ColumnEvidence& seen) {
  const int64_t words = seen.count(word);
  const CellTrait kind = commonest_value(seen);
  const int64_t values = seen.count(kind);
  if (words == 0) return false;
  if (values == 0) {
    const bool are_codes = !seen.has(measured) && seen.distinct_widths() == 1;
    return seen.has(plain_word) || are_codes || seen.distinct_suffixes() > 1 ||
           seen.distinct_words() < many_distinct;
  }
  if (!seen.mixes_kinds_in_a_file() && seen.first(word).file != seen.first(kind).file) return false;
  if (kind == boolean) return true;
  if (words * cells_per_stray <= seen.filled() || (words <= 2 && values >= 3 * words)) return false;
  return seen.distinct_words() > few_distinct || (kind == number && seen.distinct_numbers() < many_distinct);
}

// A word that is missing by default, and the kind of word beside which it may be a value.
struct Lookalike {
  CellTrait missing;
  CellTrait neighbour;
};
constexpr std::array<Lookalike, 3> lookalikes = {
    {{bare_na, code_word}, {bare_n_a, slashed_word}, {bare_question_mark, symbol_word}}};

// R and others tell the word NA from a missing value by its quotes.
bool quotes_its_words(const ColumnEvidence& seen) {
  return seen.has(quoted_missing_word) || (seen.has(quoted_word) && !seen.has(bare_word));
}

std::map<std::string, ColumnEvidence> by_name(const CsvEvidence& evidence) {
  std::map<std::string, ColumnEvidence> columns;
  for (const auto& [key, seen] : evidence) columns.try_emplace(columns.end(), key.first)->second.merge(seen);
  return columns;
}

class TypeSettler {
 public:
  TypeSettler(const CsvEvidence& evidence, std::span<const FoundFile> files, const DataSpec& data,
              const TextSettings& settings, const ColumnHints& hints)
      : evidence_(evidence),
        columns_(by_name(evidence)),
        faults_{files},
        data_(data),
        settings_(settings),
        for_sql_(hints.for_sql),
        texts_(hints.texts.begin(), hints.texts.end()),
        numbers_(hints.numbers.begin(), hints.numbers.end()),
        known_words_(hints.known_words.begin(), hints.known_words.end()),
        marks_(evidence, settings, hints, faults_),
        orders_(columns_, settings) {}

  CsvColumnTypes settle() const {
    CsvColumnTypes types;
    auto next = evidence_.begin();
    for (const auto& [name, seen] : columns_) {
      Marks marks;
      for (; next != evidence_.end() && next->first.first == name; ++next)
        marks.push_back(marks_.of(next->first, next->second));
      CsvColumnType type = type_of(name, seen, marks);
      if (type.kind == CellKind::text) settle_missing_words(name, seen, type);
      type.verbatim_kind = verbatim_kind(type, seen, marks);
      const bool is_number = type.kind != CellKind::text && type.quantity == Quantity::number;
      for (const DecimalMark& mark : marks) {
        type.decimal_mark = mark.decimal;
        type.settles_mark = is_number && mark.matters && mark.fault.empty();
        types.emplace_hint(types.end(), CsvColumnKey(name, mark.separator), type);
      }
    }
    return types;
  }

 private:
  using Marks = std::vector<DecimalMark>;

  static CellKind verbatim_kind(const CsvColumnType& type, const ColumnEvidence& seen, const Marks& marks) {
    const bool has_reals = std::ranges::any_of(marks, &DecimalMark::has_reals);
    const bool is_rounded = seen.has(beyond_double) && (has_reals || type.kind == CellKind::float64);
    const bool overflows =
        seen.has(beyond_64_bits) || (seen.has(beyond_int64) && type.kind != CellKind::uint64);
    if (type.kind == CellKind::text || type.quantity != Quantity::number || !type.fault.empty() ||
        seen.has(loses_digits) || is_rounded || overflows) {
      return CellKind::text;
    }
    return has_reals ? CellKind::float64 : type.kind;
  }

  // Rows without a value in such a column are left out, so a value must not pass for none.
  bool sorts_rows(const std::string& name) const {
    return data_.for_each == name || (!settings_.is_for_prediction &&
                                      (data_.group == name || std::ranges::count(data_.labels(), name) > 0));
  }

  void settle_missing_words(const std::string& name, const ColumnEvidence& seen, CsvColumnType& type) const {
    if (settings_.told.missing || quotes_its_words(seen)) return;
    for (auto [known, end] = known_words_.equal_range(name); known != end; ++known)
      type.real_words.push_back(known->second);
    type.verbatim_words = type.real_words;
    if (settings_.remembered.missing) return;
    for (const auto& [missing, neighbour] : lookalikes) {
      if (!seen.has(missing) || !seen.has(neighbour)) continue;
      const CellExample& cell = seen.first(missing);
      if (std::ranges::count(type.real_words, cell.text) > 0) continue;
      type.verbatim_words.push_back(cell.text);
      if (!sorts_rows(name)) continue;
      type.exact_fault = faults_.at(
          cell, name,
          fmt::format(", which may mean missing or be a value like {}; set data.csv.missing to [] if it is a "
                      "value, and else list it there",
                      in_quotes(seen.first(neighbour).text)));
    }
  }

  // Where text serves as well, a column that cannot be read otherwise is text.
  bool may_be_text(const std::string& name) const {
    if (for_sql_) return !query_may_use(data_.sql_per_file.value_or(""), name);
    return data_.group == name || data_.for_each == name || any_matches(data_.categorical, name);
  }

  CsvColumnType type_of(const std::string& name, const ColumnEvidence& seen, const Marks& marks) const {
    CsvColumnType text{.kind = CellKind::text};
    if (const ColumnType* declared = settings_.declared_type(name)) {
      if (declared->kind == Declared::text) return text;
      if (declared->kind == Declared::date) return declared_dates(name, seen, declared->date_format);
      return numbers(name, seen, marks, declared);
    }
    if (texts_.contains(name)) return text;
    const bool must_be_values = numbers_.contains(name);
    if (!must_be_values && is_text(seen)) return text;

    const CellTrait kind = commonest_value(seen);
    if (for_sql_ && (kind == date || seen.has(leading_zero) || seen.has(beyond_64_bits))) return text;
    CsvColumnType type = kind == date ? dates(name, seen) : numbers(name, seen, marks, nullptr);
    type.is_blank = seen.filled() == 0;
    const bool has_fault = !type.fault.empty() || !type.exact_fault.empty();
    return has_fault && !must_be_values && may_be_text(name) ? text : type;
  }

  std::string stray_fault(const std::string& name, const ColumnEvidence& seen, const CellExample& stray,
                          CellTrait kind, bool is_declared) const {
    std::string expected =
        is_declared ? "data.csv.types says that it holds numbers" : "it held numbers in training";
    if (seen.has(kind)) {
      expected = fmt::format("it holds {} such as {} ({})",
                             kind == date     ? "dates"
                             : kind == number ? "numbers"
                                              : "booleans",
                             in_quotes(seen.first(kind).text), faults_.where(seen.first(kind)));
    } else if (!is_declared && !numbers_.contains(name)) {
      return faults_.at(
          stray, name,
          ", a number with a unit; take the units out, or make the column text in data.csv.types");
    }
    return faults_.at(
        stray, name,
        fmt::format(
            ", but {}; correct the cell, list it in data.csv.missing{}", expected,
            is_declared || numbers_.contains(name) ? "" : ", or make the column text in data.csv.types"));
  }

  CsvColumnType numbers(const std::string& name, const ColumnEvidence& seen, const Marks& marks,
                        const ColumnType* declared) const {
    CsvColumnType type;
    const CellTrait kind = seen.count(boolean) > seen.count(number) ? boolean : number;
    if (const CellExample* stray = first_stray(seen, kind)) {
      type.fault = stray_fault(name, seen, *stray, kind, declared != nullptr);
    } else if (const auto bad =
                   std::ranges::find_if(marks, [](const DecimalMark& mark) { return !mark.fault.empty(); });
               bad != marks.end()) {
      type.fault = bad->fault;
    } else if (seen.has(percent) && seen.has(bare_nonzero) && declared == nullptr) {
      type.fault =
          faults_.at(seen.first(percent), name,
                     faults_.but_also(seen.first(bare_nonzero)) +
                         "; write all or none as percentages, or if 5% and 0.05 are the same, make the "
                         "column a number in data.csv.types");
    } else if (seen.distinct_units() > 1) {
      type.fault = faults_.at(seen.first(number), name,
                              " and amounts in other units or currencies; convert them to one, or make the "
                              "column text in data.csv.types");
    }

    if (declared != nullptr) {
      type.kind = declared->kind == Declared::integer ? CellKind::int64 : CellKind::float64;
    } else if (!seen.has(number)) {
      type.kind = seen.has(boolean) ? CellKind::boolean : CellKind::float64;
    } else if (std::ranges::any_of(marks, &DecimalMark::has_reals)) {
      type.kind = CellKind::float64;
    } else if (seen.has(beyond_64_bits) || (seen.has(beyond_int64) && seen.has(negative))) {
      type.exact_fault =
          faults_.at(seen.first(seen.has(beyond_64_bits) ? beyond_64_bits : beyond_int64), name,
                     ", too long an integer to keep exact; make the column text or number in data.csv.types");
    } else {
      type.kind = seen.has(beyond_int64) ? CellKind::uint64 : CellKind::int64;
    }
    return type;
  }

  CsvColumnType dates(const std::string& name, const ColumnEvidence& seen) const {
    CsvColumnType type{.quantity = seen.has(calendar_date) ? Quantity::date : Quantity::time};
    const std::vector<DateOrder> orders = possible_orders(seen);
    const std::optional<DateOrder> usual = orders_.tie_break(name);
    if (const CellExample* stray = first_stray(seen, date)) {
      type.fault = stray_fault(name, seen, *stray, date, false);
    } else if (seen.has(calendar_date) && seen.has(time_of_day)) {
      type.fault =
          faults_.at(seen.first(time_of_day), name,
                     faults_.but_also(seen.first(calendar_date)) +
                         "; give all or none of the times a date, or list the cell in data.csv.missing");
    } else if (orders.empty()) {
      type.fault =
          faults_.at(seen.first(not_day_first), name,
                     faults_.but_also(seen.first(not_month_first)) +
                         "; write all dates the same way round, or make the column text in data.csv.types");
    } else if (orders.size() == 1 || !seen.has(two_dates)) {
      type.date_order = orders.front();
      type.settles_order = orders.size() == 1;
    } else if (usual && std::ranges::count(orders, *usual) > 0) {
      type.date_order = *usual;
    } else {
      type.fault =
          faults_.at(seen.first(two_dates), name,
                     ", a date that could be either way round; give its format in data.csv.types, such "
                     "as '%d/%m/%Y' or '%m/%d/%Y'");
    }
    return type;
  }

  CsvColumnType declared_dates(const std::string& name, const ColumnEvidence& seen,
                               const std::string& format) const {
    // Training's format gives way to dates that are written otherwise, or that other columns turn round.
    if (declared_type(settings_.told, name) == nullptr && seen.count(date) == seen.filled()) {
      const bool is_turned = seen.has(two_dates) && orders_.tie_break(name) != orders_.in_training(name);
      const bool is_same_quantity = seen.has(time_of_day) == is_format_of_times(format);
      if ((seen.has(off_format) || is_turned) && is_same_quantity) return dates(name, seen);
    }
    CsvColumnType type{.quantity = is_format_of_times(format) ? Quantity::time : Quantity::date,
                       .date_format = format};
    if (seen.has(off_format)) {
      type.fault =
          faults_.at(seen.first(off_format), name,
                     fmt::format(", which is no date of the format {} in data.csv.types; correct one "
                                 "of them, or list the cell in data.csv.missing",
                                 in_quotes(format)));
    }
    return type;
  }

  const CsvEvidence& evidence_;
  std::map<std::string, ColumnEvidence> columns_;
  CellFaults faults_;
  const DataSpec& data_;
  const TextSettings& settings_;
  bool for_sql_;
  std::set<std::string_view> texts_;
  std::set<std::string_view> numbers_;
  std::multimap<std::string, std::string> known_words_;
  DecimalMarks marks_;
  DateOrders orders_;
};

}  // namespace

CsvColumnTypes settle_types(const CsvEvidence& evidence, std::span<const FoundFile> files,
                            const DataSpec& data, const TextSettings& settings, const ColumnHints& hints) {
  return TypeSettler(evidence, files, data, settings, hints).settle();
}

}  // namespace coppice
