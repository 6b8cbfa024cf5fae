#include "io/csv/decimal_marks.h"

namespace coppice {

using enum CellTrait;

DecimalMarks::DecimalMarks(const CsvEvidence& evidence, const TextSettings& settings,
                           const ColumnHints& hints, CellFaults faults)
    : settings_(settings), faults_(faults) {
  const std::set<std::string_view> numbers(hints.numbers.begin(), hints.numbers.end());
  const std::set<std::string_view> texts(hints.texts.begin(), hints.texts.end());
  // A job may have stated its mark just because a column that it does not use, such as a version, has the
  // other.
  const bool heeds_all = !settings.remembered.decimal;
  for (const auto& [key, seen] : evidence) {
    const auto& [name, separator] = key;
    const ColumnType* declared = settings.declared_type(name);
    if (declared != nullptr && (declared->kind == ColumnType::Kind::text || !declared->date_format.empty()))
      continue;
    if (seen.count(number) * 2 <= seen.filled()) continue;
    if (!heeds_all && (texts.contains(name) || (!numbers.contains(name) && name != hints.label))) continue;
    if (seen.has(needs_point)) needed_[separator].insert('.');
    if (seen.has(needs_comma)) needed_[separator].insert(',');
  }
}

// With another separator often comes another mark, so only a file like training's is trusted with thousands.
std::optional<char> DecimalMarks::as_in_training(char mark, char separator,
                                                 const ColumnEvidence& seen) const {
  if (!seen.has(mark == '.' ? unclear_comma : unclear_point)) return mark;
  const auto trained =
      settings_.settled.separator ? settings_.settled.separator : settings_.remembered.separator;
  if (trained ? separator == trained : separator != (mark == '.' ? ';' : ',')) return mark;
  return trained && separator == ',' && !seen.has(unclear_comma) ? std::optional('.') : std::nullopt;
}

// What the column's own cells leave open, the other columns of such files may show, or else training.
std::optional<char> DecimalMarks::tie_break(char separator, const ColumnEvidence& seen) const {
  const auto others = needed_.find(separator);
  if (others != needed_.end() && others->second.size() == 1) return *others->second.begin();
  const auto mark =
      settings_.remembered.decimal ? settings_.remembered.decimal : settings_.settled.decimal_mark;
  if (mark) return as_in_training(*mark, separator, seen);
  if (seen.has(unclear_comma)) return std::nullopt;
  if (!seen.has(unclear_point) || separator == ',' || separator == ' ') return '.';
  const bool is_doubtful = others != needed_.end() || separator == ';' || seen.has(bare_integer);
  return is_doubtful ? std::nullopt : std::optional('.');
}

DecimalMark DecimalMarks::of(const CsvColumnKey& key, const ColumnEvidence& seen) const {
  const auto& [name, separator] = key;
  DecimalMark mark{separator};
  if (settings_.told.decimal) {
    mark.decimal = *settings_.told.decimal;
    if (const CellTrait other = mark.decimal == '.' ? needs_comma : needs_point; seen.has(other)) {
      mark.fault =
          faults_.at(seen.first(other), name,
                     fmt::format(", which is no number with '{}' as data.csv.decimal; correct one of "
                                 "them, or make the column text in data.csv.types",
                                 mark.decimal));
    }
  } else if (seen.has(needs_point) && seen.has(needs_comma)) {
    mark.fault = faults_.at(seen.first(needs_comma), name,
                            faults_.but_also(seen.first(needs_point)) +
                                "; use one decimal mark, or make the column text in data.csv.types");
  } else if (seen.has(needs_point) || seen.has(needs_comma)) {
    mark.decimal = seen.has(needs_point) ? '.' : ',';
  } else if (const auto found = tie_break(separator, seen)) {
    mark.decimal = *found;
  } else {
    mark.fault =
        faults_.at(seen.first(seen.has(unclear_comma) ? unclear_comma : unclear_point), name,
                   ", whose mark may part decimals or thousands; set data.csv.decimal to '.' or ','");
  }
  mark.has_reals = seen.has(mark.decimal == '.' ? real_by_point : real_by_comma);
  mark.matters =
      seen.has(needs_point) || seen.has(needs_comma) || seen.has(unclear_point) || seen.has(unclear_comma);
  return mark;
}

}  // namespace coppice
