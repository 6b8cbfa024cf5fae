// What the first rows of a delimited file look like: titles, headers or data.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "io/csv/csv_layout.h"
#include "io/csv/csv_sample.h"

namespace coppice {

using CsvRow = std::vector<SampleCell>;

std::size_t count_of(const CsvRow& row, SampleCell::Kind kind);
std::size_t filled(const CsvRow& row);
bool starts_with_value(const CsvRow& row);
bool counts_from_zero(const CsvRow& row);  // what pandas writes over columns that have no names
std::vector<std::string> texts_of(const CsvRow& row);
// With each word that is one of `known` in another spelling as that name.
std::vector<std::string> respelt_texts_of(const CsvRow& row, std::span<const std::string> known);

bool are_the_same_in_any_order(std::vector<std::string> some,
                               std::vector<std::string> others);  // but for blanks
std::string made_up_name(std::size_t column);
bool is_made_up(std::string_view name);

// An `index` is that of a row of the sample. Throws LineFault.
class CsvHead {
 public:
  static constexpr std::size_t most_title_rows = 40;

  // `starts_as_told`: data.csv.skip_rows has said where the table starts, so nothing more is passed over.
  CsvHead(CsvSample sample, bool starts_as_told, std::span<const std::string> known_names);

  const std::vector<SampleRow>& rows() const { return sample_.rows; }
  std::size_t width() const { return sample_.width; }
  char separator() const { return sample_.separator; }
  std::size_t searched_rows() const { return std::min(rows().size(), starts_as_told_ ? 1 : most_title_rows); }

  bool is_comment(std::size_t index) const;
  bool is_data(std::size_t index) const;
  // A spreadsheet pads its titles to the table's width.
  bool is_padded_title(const CsvRow& row, std::size_t index) const;
  // The row as a header of the table's width, if it can be one.
  std::optional<CsvRow> as_header(std::size_t index, bool may_have_row_names) const;

  // Of the table's rows under the row `index`.
  std::vector<const SampleCell*> cells_under(std::size_t index, std::size_t column) const;
  bool is_empty_from(std::size_t index, std::size_t column) const;
  bool recurs(const CsvRow& row, std::size_t index, std::size_t column) const;
  bool any_recurs(const CsvRow& row, std::size_t index) const;
  std::size_t words_over_values(const CsvRow& row, std::size_t index) const;

  // With no header to show where the table starts, only what cannot be one of its rows is passed over.
  std::size_t first_of_headerless(bool expects_no_header) const;
  [[noreturn]] void refuse_width_of(std::size_t index) const;

  // The row `index` is the header, or else the table's first. A blank name is made up.
  CsvLayout layout(std::size_t index, bool is_header, std::vector<std::string> names) const;

 private:
  bool has_row_names_under(std::size_t index) const;

  CsvSample sample_;
  bool starts_as_told_;
  std::span<const std::string> known_names_;
};

}  // namespace coppice
