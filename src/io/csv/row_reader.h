// Finds the rows of delimited text, passes over blank lines, and has Arrow split them into cells. Arrow takes
// RFC 4180 alone, so rows with runs of spaces, blanks round quotes or other escapes are rewritten first.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/text/cell_grid.h"
#include "io/text/line_reader.h"

namespace coppice {

struct RowBlock {
  std::unique_ptr<CellGrid> cells;  // null if there are no rows
  std::vector<std::int64_t> lines;  // in which each row starts
  std::size_t bytes = 0;
  std::int64_t empty_at_end = 0;  // the last so many rows have nothing in any cell

  std::int64_t rows() const { return std::ssize(lines); }
};

// Throws LineFault.
class RowReader {
 public:
  // As text, as cells and as floats, a block fits the second-level cache.
  static constexpr std::size_t block_bytes = 128 << 10;

  RowReader(const TextFile& file, TextPlace start, char separator, bool blank_lines_are_rows = false);

  const LineReader& lines() const { return lines_; }

  // Rows until it has `bytes` of them, or the next would start at `limit` or later. A line of empty cells is
  // a row if it has `width` of them.
  RowBlock next_block(int width, std::size_t bytes = block_bytes, std::int64_t limit = end_of_text);

 private:
  std::optional<int> empty_cells_in(std::string_view line) const;
  void append_row(std::string_view line);
  void take_blanks(std::string_view& rest) const;
  std::string_view take_to_separator(std::string_view& rest) const;
  bool take_cell_end(std::string_view& rest) const;
  void append_quoted_cell(std::string_view& rest);
  bool append_cell_with_backslashes(std::string_view& rest);
  void append_cell_over_lines(std::string_view& rest);

  LineReader lines_;
  char separator_;
  bool blank_lines_are_rows_;
  std::string rows_;
};

}  // namespace coppice
