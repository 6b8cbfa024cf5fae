#include "text_table/column_types.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "text_table/characters.h"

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
    return seen.has(plain_word) || seen.distinct_suffixes() > 1 || seen.distinct_words() < many_distinct;
  }
  if (!seen.mixes_kinds_in_a_file() && seen.first(word).file != seen.first(kind).file) return false;
  if (kind == boolean) return true;
  if (words * cells_per_stray <= seen.filled() || (words <= 2 && values >= 3 * words)) return false;
  return seen.distinct_words() > few_distinct || (kind == number && seen.distinct_numbers() < many_distinct);
}

class TypeSettler {
 public:
  TypeSettler(const CsvEvidence& evidence, std::span<const FoundFile> files, const DataSpec& data,
              const ColumnHints& hints)
      : evidence_(evidence),
        files_(files),
        data_(data),
        for_sql_(hints.for_sql),
        texts_(hints.texts.begin(), hints.texts.end()),
        numbers_(hints.numbers.begin(), hints.numbers.end()) {
    for (const auto& [key, seen] : evidence) {
      if (seen.count(number) * 2 <= seen.filled()) continue;
      if (seen.has(needs_point)) marks_[key.second].insert('.');
      if (seen.has(needs_comma)) marks_[key.second].insert(',');
    }
  }

  CsvColumnTypes settle() const {
    CsvColumnTypes types;
    for (auto first = evidence_.begin(); first != evidence_.end();) {
      const std::string& name = first->first.first;
      ColumnEvidence seen;
      Marks marks;
      for (; first != evidence_.end() && first->first.first == name; ++first) {
        seen.merge(first->second);
        marks.push_back(decimal_mark(first->first, first->second));
      }
      CsvColumnType type = type_of(name, seen, marks);
      for (const Mark& mark : marks) {
        type.decimal_mark = mark.decimal;
        types.emplace_hint(types.end(), CsvColumnKey(name, mark.separator), type);
      }
    }
    return types;
  }

 private:
  struct Mark {
    char separator = ',';
    char decimal = '.';
    bool has_reals = false;
    std::string fault;
  };
  using Marks = std::vector<Mark>;

  std::string where(const CellExample& cell) const {
    return fmt::format("{}, line {}", files_[cell.file].name, cell.line);
  }

  std::string fault_at(const CellExample& cell, const std::string& name, std::string_view rest) const {
    return fmt::format("{}: column {} has {}{}", where(cell), in_quotes(name), in_quotes(cell.text), rest);
  }

  std::string but_also(const CellExample& cell) const {
    return fmt::format(", but also {} ({})", in_quotes(cell.text), where(cell));
  }

  // What the column's own cells leave open, the other columns of such files may show.
  std::optional<char> mark_of_neighbours(char separator, const ColumnEvidence& seen) const {
    const auto others = marks_.find(separator);
    if (others != marks_.end() && others->second.size() == 1) return *others->second.begin();
    if (seen.has(unclear_comma)) return std::nullopt;
    if (!seen.has(unclear_point) || separator == ',' || separator == ' ') return '.';
    const bool is_doubtful = others != marks_.end() || separator == ';' || seen.has(bare_integer);
    return is_doubtful ? std::nullopt : std::optional('.');
  }

  Mark decimal_mark(const CsvColumnKey& key, const ColumnEvidence& seen) const {
    const auto& [name, separator] = key;
    Mark mark{separator};
    if (data_.csv.decimal) {
      mark.decimal = *data_.csv.decimal;
      if (const CellTrait other = mark.decimal == '.' ? needs_comma : needs_point; seen.has(other)) {
        mark.fault =
            fault_at(seen.first(other), name,
                     fmt::format(", which is no number with '{}' as data.csv.decimal; correct one of "
                                 "them, or make the column text in data.csv.types",
                                 mark.decimal));
      }
    } else if (seen.has(needs_point) && seen.has(needs_comma)) {
      mark.fault = fault_at(seen.first(needs_comma), name,
                            but_also(seen.first(needs_point)) +
                                "; use one decimal mark, or make the column text in data.csv.types");
    } else if (seen.has(needs_point) || seen.has(needs_comma)) {
      mark.decimal = seen.has(needs_point) ? '.' : ',';
    } else if (const auto found = mark_of_neighbours(separator, seen)) {
      mark.decimal = *found;
    } else {
      mark.fault =
          fault_at(seen.first(seen.has(unclear_comma) ? unclear_comma : unclear_point), name,
                   ", whose mark may part decimals or thousands; set data.csv.decimal to '.' or ','");
    }
    mark.has_reals = seen.has(mark.decimal == '.' ? real_by_point : real_by_comma);
    return mark;
  }

  // Only copied to the predictions, where it should look as it does here.
  bool is_copied(const std::string& name) const {
    return std::ranges::count(data_.keep, name) > 0 && !any_matches(data_.features, name) &&
           std::ranges::count(data_.labels(), name) == 0 && data_.weight != name && data_.time != name &&
           data_.group != name && data_.for_each != name;
  }

  // Where text serves as well, a column that cannot be read otherwise is text.
  bool may_be_text(const std::string& name) const {
    if (for_sql_) return !query_may_use(data_.sql_per_file.value_or(""), name);
    return is_copied(name) || data_.group == name || data_.for_each == name ||
           any_matches(data_.categorical, name);
  }

  CsvColumnType type_of(const std::string& name, const ColumnEvidence& seen, const Marks& marks) const {
    CsvColumnType text{.kind = CellKind::text};
    if (const ColumnType* declared = declared_type(data_.csv, name)) {
      if (declared->kind == Declared::text) return text;
      if (declared->kind == Declared::date) return declared_dates(name, seen, declared->date_format);
      return numbers(name, seen, marks, declared);
    }
    if (texts_.contains(name)) return text;
    const bool must_be_values = numbers_.contains(name);
    if (!must_be_values && is_text(seen)) return text;

    const CellTrait kind = commonest_value(seen);
    const bool stays_as_written = !must_be_values && (for_sql_ || is_copied(name));
    if (stays_as_written && (kind == date || seen.has(leading_zero) || seen.has(beyond_64_bits))) return text;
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
                             in_quotes(seen.first(kind).text), where(seen.first(kind)));
    } else if (!is_declared && !numbers_.contains(name)) {
      return fault_at(
          stray, name,
          ", a number with a unit; take the units out, or make the column text in data.csv.types");
    }
    return fault_at(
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
                   std::ranges::find_if(marks, [](const Mark& mark) { return !mark.fault.empty(); });
               bad != marks.end()) {
      type.fault = bad->fault;
    } else if (seen.has(percent) && seen.has(bare_nonzero) && declared == nullptr) {
      type.fault =
          fault_at(seen.first(percent), name,
                   but_also(seen.first(bare_nonzero)) +
                       "; write all or none as percentages, or if 5% and 0.05 are the same, make the "
                       "column a number in data.csv.types");
    } else if (seen.distinct_units() > 1) {
      type.fault = fault_at(seen.first(number), name,
                            " and amounts in other units or currencies; convert them to one, or make the "
                            "column text in data.csv.types");
    }

    if (declared != nullptr) {
      type.kind = declared->kind == Declared::integer ? CellKind::int64 : CellKind::float64;
    } else if (!seen.has(number)) {
      type.kind = seen.has(boolean) ? CellKind::boolean : CellKind::float64;
    } else if (std::ranges::any_of(marks, &Mark::has_reals)) {
      type.kind = CellKind::float64;
    } else if (seen.has(beyond_64_bits) || (seen.has(beyond_int64) && seen.has(negative))) {
      type.exact_fault =
          fault_at(seen.first(seen.has(beyond_64_bits) ? beyond_64_bits : beyond_int64), name,
                   ", too long an integer to keep exact; make the column text or number in data.csv.types");
    } else {
      type.kind = seen.has(beyond_int64) ? CellKind::uint64 : CellKind::int64;
    }
    return type;
  }

  CsvColumnType dates(const std::string& name, const ColumnEvidence& seen) const {
    CsvColumnType type{.is_date = true};
    std::vector<DateOrder> orders;
    if (!seen.has(not_day_first)) orders.push_back(day_first);
    if (!seen.has(not_month_first)) orders.push_back(month_first);
    if (!seen.has(not_year_first)) orders.push_back(year_first);
    if (const CellExample* stray = first_stray(seen, date)) {
      type.fault = stray_fault(name, seen, *stray, date, false);
    } else if (orders.empty()) {
      type.fault =
          fault_at(seen.first(not_day_first), name,
                   but_also(seen.first(not_month_first)) +
                       "; write all dates the same way round, or make the column text in data.csv.types");
    } else if (orders.size() > 1 && seen.has(two_dates)) {
      type.fault =
          fault_at(seen.first(two_dates), name,
                   ", a date that could be either way round; give its format in data.csv.types, such "
                   "as '%d/%m/%Y' or '%m/%d/%Y'");
    } else {
      type.date_order = orders.front();
    }
    return type;
  }

  CsvColumnType declared_dates(const std::string& name, const ColumnEvidence& seen,
                               const std::string& format) const {
    CsvColumnType type{.is_date = true, .date_format = format};
    if (seen.has(word)) {
      type.fault =
          fault_at(seen.first(word), name,
                   fmt::format(", which is no date of the format {} in data.csv.types; correct one of "
                               "them, or list the cell in data.csv.missing",
                               in_quotes(format)));
    }
    return type;
  }

  const CsvEvidence& evidence_;
  std::span<const FoundFile> files_;
  const DataSpec& data_;
  bool for_sql_;
  std::set<std::string_view> texts_;
  std::set<std::string_view> numbers_;
  std::map<char, std::set<char>> marks_;  // by separator: the decimal marks that columns of numbers need
};

}  // namespace

const ColumnType* declared_type(const CsvSpec& csv, const std::string& name) {
  auto found = std::ranges::find(csv.types, name, &ColumnType::columns);
  if (found == csv.types.end()) {
    found =
        std::ranges::find_if(csv.types, [&](const ColumnType& type) { return matches(type.columns, name); });
  }
  return found == csv.types.end() ? nullptr : &*found;
}

CsvColumnTypes settle_types(const CsvEvidence& evidence, std::span<const FoundFile> files,
                            const DataSpec& data, const ColumnHints& hints) {
  return TypeSettler(evidence, files, data, hints).settle();
}

}  // namespace coppice
