// Apache Arrow splits the rows of delimited text. A build without it refuses such files.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/source/missing_words.h"

namespace coppice {

// Throws InputError in a build without Arrow. `kind` is what the file is: "compressed".
void require_arrow(const std::string& file, std::string_view kind);

// Rows of RFC 4180 text, split into cells.
class CellGrid {
 public:
  static constexpr int as_first_row = -1;

  // Each row ends with a line feed and starts in its entry of `lines`. One of another width is a LineFault.
  static std::unique_ptr<CellGrid> split(std::string_view rows, std::span<const std::int64_t> lines,
                                         char separator, int width);
  virtual ~CellGrid() = default;

  virtual int width() const = 0;
  // The cells last as long as the grid.
  virtual void get_column(int column, std::vector<TextCell>& cells) const = 0;
};

}  // namespace coppice
