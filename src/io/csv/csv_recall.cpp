#include "io/csv/csv_recall.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "io/csv/csv_detection.h"
#include "io/source/catalog.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

using Kind = SampleCell::Kind;
using Names = std::vector<std::string>;

enum class RowKind : uint8_t { data, names, unclear };

bool has_number(const Names& texts) {
  return std::ranges::any_of(
      texts, [](const std::string& text) { return parse_number(text, '.') || parse_number(text, ','); });
}

class LayoutRecall {
 public:
  LayoutRecall(const TextFile& file, const TextSettings& settings, const ColumnHints& hints,
               std::span<const std::string> known_names)
      : file_(file),
        told_(settings.told),
        remembered_(settings.remembered),
        settled_(settings.settled),
        is_jobs_own_(settings.is_jobs_own()),
        known_names_(known_names),
        columns_(remembered_.columns.empty() ? settled_.headerless_columns : remembered_.columns),
        skipped_lines_(told_.skip_rows ? 0 : remembered_.skip_rows.value_or(0)),
        known_(known_names.begin(), known_names.end()),
        numbers_(hints.numbers.begin(), hints.numbers.end()),
        needed_(hints.wanted.begin(), hints.wanted.end()) {
    if (!is_jobs_own_) needed_.erase(hints.label);
    known_.erase("");
    is_by_position_ = !columns_.empty() || !told_.columns.empty() || remembered_.header == false ||
                      (!needed_.empty() && std::ranges::all_of(needed_, is_made_up));
  }

  CsvLayout find() const {
    if (!is_by_position_ && !remembered_.separator && !remembered_.header && skipped_lines_ == 0)
      return detect(told_);
    if (told_.header != false) {
      for (const CsvSpec& way : ways_to_read()) {
        if (const auto layout = under_known_header(way)) return *layout;
      }
    }
    if (is_jobs_own_ && !is_by_position_) return detect(remembered_);

    CsvSpec way = told_;
    if (!way.separator) way.separator = usual_separator();
    if (skipped_lines_ > 0) way.skip_rows = lines_of_title(way);
    if (is_by_position_) return by_position(way);
    if (!way.header && needed_.empty()) way.header = remembered_.header;  // a query reads it
    return detect(way);
  }

 private:
  CsvLayout detect(const CsvSpec& way) const { return detect_layout(file_, way, known_names_, true); }

  std::optional<CsvHead> try_head(const CsvSpec& way) const {
    try {
      CsvHead head = read_head(file_, way, known_names_);
      return head.rows().empty() ? std::nullopt : std::optional(std::move(head));
    } catch (const LineFault&) {
      return std::nullopt;  // the way that is chosen in the end reports it
    }
  }

  std::vector<CsvSpec> ways_to_read() const {
    std::vector<CsvSpec> ways;
    for (const bool skips : {false, true}) {
      if (skips && skipped_lines_ == 0) break;
      CsvSpec way = told_;
      if (skips) way.skip_rows = skipped_lines_;
      if (!told_.separator && remembered_.separator) ways.emplace_back(way).separator = remembered_.separator;
      ways.push_back(way);
    }
    return ways;
  }

  std::optional<CsvLayout> under_known_header(CsvSpec way) const {
    const std::optional<CsvHead> head = try_head(way);
    if (!head) return std::nullopt;
    bool follows_a_row = false;
    for (size_t index = 0; index < head->searched_rows(); ++index) {
      const auto row = head->as_header(index, true);
      if (auto names = row ? known_names_in(*head, *row, index, follows_a_row) : std::nullopt) {
        if (told_.columns.empty()) return below_units(*head, index, head->layout(index, true, *names));
        way.separator = head->separator();
        way.skip_rows = head->rows()[index].line - 1;
        way.header = true;
        return detect(way);
      }
      if (head->is_data(index)) break;
      follows_a_row = follows_a_row || (row && !head->is_comment(index));
    }
    return std::nullopt;
  }

  // Lines that training passed over may lie under the header.
  CsvLayout below_units(const CsvHead& head, size_t index, CsvLayout layout) const {
    for (++index; index < head.rows().size() && head.rows()[index].line <= skipped_lines_; ++index) {
      const SampleRow& row = head.rows()[index];
      if (row.cells.size() == head.width() && kind_of(head, index) != RowKind::names) break;
      layout.first_row = row.after;
    }
    return layout;
  }

  // The model's names for the columns, if the row has most of them, or of those that training renamed.
  std::optional<Names> known_names_in(const CsvHead& head, const CsvRow& row, size_t index,
                                      bool follows_a_row) const {
    const Names& renamed = settled_.renamed_header;
    const bool could_be_data = !settled_.headerless_columns.empty() && has_number(renamed) &&
                               !counts_from_zero(row) && head.words_over_values(row, index) == 0;
    if (texts_of(row) == renamed && !could_be_data) {
      Names names = columns_;
      names.resize(row.size());
      return names;
    }
    Names names = respelt_texts_of(row, known_names_);
    size_t known =
        std::ranges::count_if(names, [&](const std::string& name) { return known_.contains(name); });
    if (!renamed.empty() && !could_be_data) {
      Names translated = respelt_texts_of(row, renamed);
      if (const size_t count = translate(translated); count >= known) {
        names = std::move(translated);
        known = count;
      }
    }
    const size_t needed = needed_.empty() ? std::max<size_t>(columns_.size(), 1) : needed_.size();
    if (known * 2 <= std::min(row.size(), needed)) return std::nullopt;
    // Words of the data may be names by chance, as A and B are.
    const bool is_sure = known > 1 && (!is_by_position_ || head.words_over_values(row, index) > 0);
    bool has_other_values = false;
    for (size_t column = 0; column < row.size(); ++column)
      has_other_values =
          has_other_values || (row[column].kind == Kind::value && !known_.contains(names[column]));
    if (!is_sure && (follows_a_row || has_other_values || head.any_recurs(row, index))) return std::nullopt;
    return is_jobs_own_ && only_renames(names) ? remembered_.columns : names;
  }

  // From the names in training's header to those that the job gave them. Returns how many there were.
  size_t translate(Names& names) const {
    std::multimap<std::string_view, size_t> positions;
    for (size_t column = 0; column < std::min(columns_.size(), settled_.renamed_header.size()); ++column)
      positions.emplace(settled_.renamed_header[column], column);
    size_t count = 0;
    for (std::string& name : names) {
      if (name.empty() || positions.count(name) != 1) continue;
      name = columns_[positions.find(name)->second];
      ++count;
    }
    return count;
  }

  // Whether data.csv.columns would leave each known name where it is.
  bool only_renames(const Names& names) const {
    return std::ranges::equal(names, remembered_.columns,
                              [&](const std::string& name, const std::string& told) {
                                return name == told || !known_.contains(name);
                              });
  }

  // That of training, if the rows make sense with it.
  std::optional<char> usual_separator() const {
    CsvSpec way = told_;
    way.separator = remembered_.separator ? remembered_.separator : settled_.separator;
    const std::optional<CsvHead> head = way.separator ? try_head(way) : std::nullopt;
    if (!head) return remembered_.separator;
    const size_t width = told_.columns.empty() ? columns_.size() : told_.columns.size();
    if (head->width() > 1) {
      const bool fits = head->width() == width || head->width() == needed_.size();
      return fits ? way.separator : remembered_.separator;
    }
    // One column of names with spaces, or of numbers with decimal commas, is not two columns.
    const bool is_whole =
        width == 1 || std::ranges::none_of(head->rows().back().cells, [](const SampleCell& cell) {
          return cell.kind == Kind::word && !cell.quoted &&
                 cell.text.find_first_of("\t|;,") != std::string::npos;
        });
    return is_whole && needed_.size() <= 1 ? way.separator : std::nullopt;
  }

  // How many of the lines that training passed over cannot be rows of this file's table.
  std::optional<int64_t> lines_of_title(CsvSpec way) const {
    way.skip_rows = skipped_lines_;
    const std::optional<CsvHead> body = try_head(way);
    if (!body) return std::nullopt;
    int64_t last_title = 0;
    for (const SampleRow& row : skipped_rows(file_, way, body->separator())) {
      const SampleCell first = row.cells.empty() ? SampleCell() : row.cells[0];
      const bool is_padded =
          body->width() > 1 && filled(row.cells) == 1 && first.kind == Kind::word &&
          (first.text.find(' ') != std::string::npos || body->rows().back().cells[0].kind == Kind::value);
      const bool is_comment = !first.quoted && is_comment_line(first.text);
      if (row.cells.size() == body->width() && !is_padded && !is_comment) return last_title;
      last_title = row.after.line - 1;
    }
    return last_title > 0 ? skipped_lines_ : 0;
  }

  RowKind kind_of(const CsvHead& head, size_t index) const {
    const CsvRow& row = head.rows()[index].cells;
    if (row.size() != head.width()) return RowKind::unclear;
    bool has_odd_word = head.words_over_values(row, index) > 0;
    bool has_other_than_integers = false;
    for (size_t column = 0; column < row.size(); ++column) {
      const bool is_number = row.size() == columns_.size() && numbers_.contains(columns_[column]);
      has_odd_word = has_odd_word || (is_number && row[column].kind == Kind::word);
      const auto under = head.cells_under(index, column);
      has_other_than_integers =
          has_other_than_integers ||
          (!under.empty() && std::ranges::all_of(under, [](const SampleCell* cell) {
            return !cell->text.empty() && !scan_numeral(cell->text, '.').is_short_integer();
          }));
    }
    if (counts_from_zero(row) && has_other_than_integers) return RowKind::names;
    const bool has_values = count_of(row, Kind::value) > 0;
    if (has_odd_word) return has_values ? RowKind::unclear : RowKind::names;
    const bool is_data = has_values || count_of(row, Kind::word) == 0 || head.any_recurs(row, index);
    return is_data ? RowKind::data : RowKind::unclear;
  }

  CsvLayout by_position(CsvSpec way) const {
    const CsvHead head = read_head(file_, way, known_names_);
    if (head.rows().empty()) return without_values(way);
    if (told_.header && !told_.columns.empty()) return detect(way);
    size_t first = 0;
    try {
      if (told_.header != true) first = head.first_of_headerless(true);
    } catch (const LineFault&) {  // it may be a title over a header, which stated names replace
      if (!is_jobs_own_ && told_.columns.empty()) throw;
      return detect(is_jobs_own_ ? remembered_ : way);
    }
    const SampleRow& row = head.rows()[first];

    RowKind kind = told_.header ? (*told_.header ? RowKind::names : RowKind::data) : kind_of(head, first);
    const bool was_skipped = !told_.header && row.line <= skipped_lines_;
    if (was_skipped && kind == RowKind::data && has_number(settled_.renamed_header)) kind = RowKind::unclear;
    const bool had_header = remembered_.header == true || !settled_.renamed_header.empty();
    if (kind == RowKind::unclear && !was_skipped && (!had_header || told_.skip_rows)) kind = RowKind::data;

    if (kind == RowKind::data && told_.columns.empty())
      return head.layout(first, false, names_of(head, first));
    if (kind != RowKind::unclear && !told_.columns.empty()) {
      way.header = kind == RowKind::names;
      return detect(way);
    }
    if (is_jobs_own_) return detect(remembered_);
    const std::string shown = in_quotes(fmt::format("{}", fmt::join(texts_of(row.cells), ", ")));
    if (kind == RowKind::unclear) {
      throw LineFault(row.line, fmt::format("{} may be a row, or a title or header as in training; set "
                                            "data.csv.skip_rows to the number of lines above the first row",
                                            shown));
    }
    throw LineFault(
        row.line,
        fmt::format("the header {} lacks the model's names ({}), so the order of its columns is "
                    "not certain; list them by those names in data.csv.columns",
                    shown, some_names(columns_.empty() ? Names(needed_.begin(), needed_.end()) : columns_)));
  }

  // Of a file that has nothing but separators, if anything.
  CsvLayout without_values(const CsvSpec& way) const {
    const Names& names = told_.columns.empty() ? columns_ : told_.columns;
    if (way.skip_rows > 0 || is_jobs_own_) return {.header = std::make_shared<CsvHeader>()};
    return {.separator = way.separator.value_or(settled_.separator.value_or(',')),
            .header = std::make_shared<CsvHeader>(CsvHeader{names, std::vector<uint8_t>(names.size())})};
  }

  // Of rows without a header. They may lack columns, if that leaves no doubt where the needed ones are.
  Names names_of(const CsvHead& head, size_t first) const {
    const size_t width = head.width();
    Names names = columns_;
    for (size_t column = 0; columns_.empty() && column < width; ++column)
      names.push_back(made_up_name(column));
    if (names.size() + 1 == width && head.is_empty_from(first, width - 1)) names.emplace_back();
    if (names.size() == width) return names;

    Names needed;
    std::ranges::copy_if(names, std::back_inserter(needed),
                         [&](const std::string& name) { return needed_.contains(name); });
    if (width == needed.size()) return needed;
    if (!needed.empty() && needed.size() < width && width < names.size() &&
        std::ranges::equal(needed, std::span(names).first(needed.size()))) {
      // Which of the others are there is unknown, so they get no names that anything asks for.
      for (size_t column = needed.size(); column < width; ++column)
        needed.push_back(fmt::format("unknown column {}", column));
      return needed;
    }
    throw LineFault(
        head.rows()[first].line,
        fmt::format("the row has {} and no header, but the training rows had {} ({}), so it is not "
                    "certain which is which; add a header, or name them in data.csv.columns",
                    count_text(static_cast<int64_t>(width), "cell"), count_text(std::ssize(names), "column"),
                    some_names(names)));
  }

  const TextFile& file_;
  const CsvSpec& told_;
  const CsvSpec& remembered_;
  const TextRecord& settled_;
  bool is_jobs_own_;
  std::span<const std::string> known_names_;
  const Names& columns_;   // that training knew by their positions
  int64_t skipped_lines_;  // in training, unless the user now says where the table starts
  std::set<std::string_view> known_;
  std::set<std::string_view> numbers_;
  std::set<std::string_view> needed_;  // that the file must have; unknown if a query reads it
  bool is_by_position_ = false;
};

}  // namespace

CsvLayout recall_layout(const TextFile& file, const TextSettings& settings, const ColumnHints& hints,
                        std::span<const std::string> known_names) {
  return LayoutRecall(file, settings, hints, known_names).find();
}

}  // namespace coppice
