// The lines of a text file in UTF-8, whatever ends them.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "io/text/text_stream.h"

namespace coppice {

inline constexpr std::size_t max_line_bytes = 64 << 20;
inline constexpr std::int64_t end_of_text = std::numeric_limits<std::int64_t>::max();

// The start of a line.
struct TextPlace {
  std::int64_t offset = 0;
  std::int64_t line = 1;
};

// Throws LineFault.
class LineReader {
 public:
  LineReader(const TextFile& file, TextPlace start);

  TextPlace place() const { return place_; }  // of the next line
  // Without its line end. It lasts until the next call.
  std::optional<std::string_view> next();
  std::optional<std::string_view> next_bytes();  // the same, not decoded

 private:
  std::size_t find_line_end();
  void read_more();
  std::string_view in_utf8(std::string_view line);

  TextStream stream_;
  TextEncoding encoding_;           // of what the stream gives
  std::optional<Decoder> decoder_;  // unless that is UTF-8
  TextPlace place_;
  std::string buffer_;
  std::size_t begin_ = 0;  // of the next line
  std::size_t end_ = 0;    // of the text in the buffer
  // None of each lies in [begin_, here), so no byte is searched twice.
  std::size_t line_feed_ = 0;
  std::size_t carriage_return_ = 0;
  bool ended_ = false;
  bool all_ascii_ = true;
  std::string converted_;
};

// The offset of the first line that starts at or after `offset`, which is not zero. The file can seek.
std::int64_t line_start_from(const TextFile& file, std::int64_t offset);

}  // namespace coppice
