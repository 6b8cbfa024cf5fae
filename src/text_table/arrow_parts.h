// The two jobs that Apache Arrow does for text files. A build without it refuses both.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

enum class TextCompression : std::uint8_t { none, gzip, zstd };

// Throws InputError in a build without Arrow. `kind` is what the file is: "compressed".
void require_arrow(const std::string& file, std::string_view kind);

class TextDecompressor {
 public:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    bool member_ended = false;  // the next step starts another gzip member or zstd frame
    std::string damage;         // empty if there is none
  };

  static std::unique_ptr<TextDecompressor> make(TextCompression compression);
  virtual ~TextDecompressor() = default;
  virtual Step step(std::string_view from, std::span<char> to) = 0;
};

struct TextCell {
  std::string_view text;  // without its quotes, and the blanks round it
  bool quoted = false;
};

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
