#include "text_table/csv_layout.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "source/data_limits.h"
#include "text_table/csv_sample.h"
#include "text_table/line_fault.h"
#include "text_table/numerals.h"

namespace coppice {
namespace {

using Kind = SampleCell::Kind;
using Row = std::vector<SampleCell>;

constexpr size_t most_title_rows = 40;

std::string made_up_name(size_t column) { return fmt::format("column{}", column); }

bool is_made_up(std::string_view name) {
  return take_prefix(name, "column") && !name.empty() && std::ranges::all_of(name, is_ascii_digit);
}

size_t count_of(const Row& row, Kind kind) { return std::ranges::count(row, kind, &SampleCell::kind); }

size_t filled(const Row& row) {
  return std::ranges::count_if(row, [](const SampleCell& cell) { return !cell.text.empty(); });
}

bool starts_with_value(const Row& row) {
  const auto first =
      std::ranges::find_if(row, [](const SampleCell& cell) { return cell.kind != Kind::missing; });
  return first == row.end() || first->kind == Kind::value;
}

// What pandas writes over columns that have no names.
bool counts_from_zero(const Row& row) {
  const size_t first = row[0].text.empty() ? 1 : 0;
  for (size_t column = first; column < row.size(); ++column) {
    if (row[column].text != std::to_string(column - first)) return false;
  }
  return row.size() >= 3;
}

class LayoutFinder {
 public:
  LayoutFinder(CsvSample sample, const CsvSpec& csv, std::span<const std::string> known_names)
      : rows_(std::move(sample.rows)),
        separator_(sample.separator),
        width_(sample.width),
        csv_(csv),
        known_(known_names.begin(), known_names.end()),
        expects_no_header_(!csv.columns.empty() || std::ranges::any_of(known_names, is_made_up)) {
    known_.insert(csv.columns.begin(), csv.columns.end());
    known_.erase("");
  }

  CsvLayout find() const {
    const std::optional<size_t> header = csv_.header == false ? std::nullopt : find_header();
    const size_t first = header ? *header : first_of_headerless();
    return {.separator = separator_,
            .first_row = header ? rows_[first].after : rows_[first].from,
            .title_lines = first > 0 ? rows_[first].line - rows_[0].line : 0,
            .has_header = header.has_value(),
            .header = std::make_shared<CsvHeader>(names(header))};
  }

 private:
  bool is_comment(size_t index) const {
    return !rows_[index].cells[0].quoted && !csv_.skip_rows && is_comment_line(rows_[index].cells[0].text);
  }

  // Of the table's rows under the row `index`.
  std::vector<const SampleCell*> cells_under(size_t index, size_t column) const {
    std::vector<const SampleCell*> cells;
    for (size_t row = index + 1; row < rows_.size(); ++row) {
      if (rows_[row].cells.size() == width_) cells.push_back(&rows_[row].cells[column]);
    }
    return cells;
  }

  bool is_empty_from(size_t index, size_t column) const {
    if (rows_[index].cells.size() == width_ && !rows_[index].cells[column].text.empty()) return false;
    return std::ranges::all_of(cells_under(index, column),
                               [](const auto* cell) { return cell->text.empty(); });
  }

  // R's are distinct, and if they are bare numbers they rise. Else a decimal comma could pass for them.
  bool has_row_names_under(size_t index) const {
    std::set<std::string_view> seen;
    double last = 0;
    for (const SampleCell* cell : cells_under(index, 0)) {
      if (!seen.insert(cell->text).second) return false;
      const auto number = parse_number(cell->text, '.');
      if (cell->quoted || !number) continue;
      if (number->value <= last) return false;
      last = number->value;
    }
    return true;
  }

  // The row as a header of the table's width, if it can be one.
  std::optional<Row> as_header(size_t index) const {
    Row row = rows_[index].cells;
    if (row[0].text == "#" && separator_ == ' ' && row.size() == width_ + 1) {
      row.erase(row.begin());  // numpy.savetxt puts "# " before its header
    } else if (!row[0].quoted && row[0].text.starts_with("# ") && !row[0].text.starts_with("# of ") &&
               !known_.contains(row[0].text)) {
      row[0].text.erase(0, 2);
    }
    while (row.size() > width_ && row.back().text.empty()) row.pop_back();
    if (row.size() + 1 == width_ && !is_comment(index) && index + 1 < rows_.size() &&
        count_of(rows_[index + 1].cells, Kind::word) < width_) {
      if (is_empty_from(index, width_ - 1)) {
        row.emplace_back();
      } else if (has_row_names_under(index) && !expects_no_header_) {
        row.emplace(row.begin());
      }
    }
    return row.size() == width_ ? std::optional(row) : std::nullopt;
  }

  bool recurs(const Row& header, size_t index, size_t column) const {
    return std::ranges::any_of(cells_under(index, column),
                               [&](const auto* cell) { return cell->text == header[column].text; });
  }

  bool has_known_name(const Row& header, size_t index) const {
    for (size_t column = 0; column < width_; ++column) {
      if (known_.contains(header[column].text) && !recurs(header, index, column)) return true;
    }
    return false;
  }

  bool looks_like_header(const Row& header, size_t index) const {
    size_t words = 0;  // that stand over columns of values
    size_t values = 0;
    bool any_recurs = false;
    for (size_t column = 0; column < width_; ++column) {
      int lead = 0;
      for (const SampleCell* cell : cells_under(index, column)) {
        lead += cell->kind == Kind::value ? 1 : cell->kind == Kind::word ? -1 : 0;
      }
      words += lead > 0 && header[column].kind == Kind::word ? 1 : 0;
      values += header[column].kind == Kind::value ? 1 : 0;
      any_recurs = any_recurs || (!header[column].text.empty() && recurs(header, index, column));
    }
    if (expects_no_header_) return words > 0 && values == 0;
    if (words > 0 || has_known_name(header, index) || counts_from_zero(header)) return true;
    return values == 0 && !any_recurs;
  }

  // A spreadsheet pads its titles to the table's width.
  bool is_padded_title(const Row& header, size_t index) const {
    size_t used = 0;
    for (size_t column = 0; column < width_; ++column) used += is_empty_from(index, column) ? 0 : 1;
    return filled(header) * 2 <= used && (width_ > 2 || !header[0].text.empty());
  }

  bool is_data(size_t index) const {
    const Row& row = rows_[index].cells;
    return starts_with_value(row) && (filled(row) > 1 || row.size() == width_);
  }

  std::optional<size_t> find_header() const {
    const size_t searched = std::min(rows_.size(), csv_.skip_rows ? 1 : most_title_rows);
    for (size_t index = 0; index < searched; ++index) {
      const auto header = as_header(index);
      if (header && count_of(*header, Kind::value) == 0 && has_known_name(*header, index) &&
          !is_padded_title(*header, index)) {
        return index;
      }
      if (is_data(index)) break;
    }
    for (size_t index = 0; index < searched; ++index) {
      const auto header = as_header(index);
      const bool is_title = !header || (!csv_.skip_rows && is_padded_title(*header, index)) ||
                            (is_comment(index) && is_over_a_header(index));
      if (!is_title && (csv_.header == true || looks_like_header(*header, index))) return index;
      if (is_data(index) || (!is_title && !is_comment(index) && rows_[index].cells.size() == width_)) break;
    }
    if (csv_.header != true) return std::nullopt;
    if (!as_header(0)) refuse_width_of(0);
    return 0;
  }

  bool is_over_a_header(size_t index) const {
    if (index + 1 == rows_.size()) return false;
    const auto header = as_header(index + 1);
    return header && count_of(*header, Kind::value) == 0 && looks_like_header(*header, index + 1);
  }

  // With no header to show where the table starts, only what cannot be one of its rows is passed over.
  size_t first_of_headerless() const {
    for (size_t index = 0; index + 1 < rows_.size(); ++index) {
      const Row& row = rows_[index].cells;
      if (is_comment(index)) continue;
      if (row.size() == width_) return index;
      const bool is_title = separator_ == ' ' ? count_of(row, Kind::word) == row.size() && expects_no_header_
                                              : filled(row) == 1 && !starts_with_value(row);
      if (csv_.skip_rows || !is_title) refuse_width_of(index);
    }
    return rows_.size() - 1;
  }

  [[noreturn]] void refuse_width_of(size_t index) const {
    const auto full = std::ranges::find(rows_, width_, [](const SampleRow& row) { return row.cells.size(); });
    throw LineFault(rows_[index].line,
                    fmt::format("the row has {}, but line {} has {}; mend the one that is wrong, pass over a "
                                "title with data.csv.skip_rows, or set data.csv.separator",
                                count_text(std::ssize(rows_[index].cells), "cell"), full->line, width_));
  }

  CsvHeader names(std::optional<size_t> index) const {
    CsvHeader header{csv_.columns};
    if (!csv_.columns.empty()) {
      if (csv_.columns.size() + 1 == width_ && is_empty_from(0, width_ - 1)) header.names.emplace_back();
      if (header.names.size() != width_) {
        throw LineFault(rows_[index ? *index : first_of_headerless()].line,
                        fmt::format("the row has {}, but data.csv.columns has {}; name every column, or set "
                                    "data.csv.separator",
                                    count_text(static_cast<int64_t>(width_), "cell"),
                                    count_text(std::ssize(csv_.columns), "name")));
      }
    } else if (index) {
      const Row row = *as_header(*index);
      for (const SampleCell& cell : row) header.names.push_back(cell.text);
    } else {
      for (size_t column = 0; column < width_; ++column) header.names.push_back(made_up_name(column));
    }
    for (size_t column = 0; column < width_; ++column) {
      header.nameless.push_back(header.names[column].empty() ? 1 : 0);
      if (header.names[column].empty()) header.names[column] = made_up_name(column);
    }
    return header;
  }

  std::vector<SampleRow> rows_;
  char separator_;
  size_t width_;
  const CsvSpec& csv_;
  std::set<std::string_view> known_;
  bool expects_no_header_;
};

}  // namespace

CsvLayout detect_layout(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names) {
  require_arrow(file.name, "delimited text");
  return naming_file(file.name, [&] {
    CsvSample sample = sample_csv(file, csv, known_names);
    if (sample.rows.empty()) return CsvLayout{.header = std::make_shared<CsvHeader>()};
    if (sample.width > max_feature_count + 1) {
      throw InputError("{} has {} columns, and the limit is {} features", file.name,
                       count_text(static_cast<int64_t>(sample.width)), count_text(max_feature_count));
    }
    return LayoutFinder(std::move(sample), csv, known_names).find();
  });
}

}  // namespace coppice
