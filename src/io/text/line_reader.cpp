#include "io/text/line_reader.h"

#include <algorithm>
#include <cstring>

#include "io/source/characters.h"
#include "io/text/encodings.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

constexpr size_t read_bytes = 64 << 10;

}  // namespace

LineReader::LineReader(const TextFile& file, TextPlace start) : stream_(file, start.offset), place_(start) {
  if (file.form.encoding.is_by_line) encoding_ = file.form.encoding;
}

void LineReader::read_more() {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    for (size_t* position : {&end_, &line_feed_, &carriage_return_}) *position -= begin_;
    begin_ = 0;
    all_ascii_ = is_ascii({buffer_.data(), end_});
  }
  if (buffer_.size() < end_ + read_bytes) buffer_.resize(end_ + read_bytes);
  try {
    const size_t size = stream_.read({buffer_.data() + end_, read_bytes});
    all_ascii_ = all_ascii_ && is_ascii({buffer_.data() + end_, size});
    end_ += size;
    ended_ = size == 0;
  } catch (const LineFault& fault) {
    throw LineFault(place_.line, fault.what());
  }
}

size_t LineReader::find_line_end() {
  while (true) {
    const std::string_view text(buffer_.data(), end_);
    line_feed_ = std::min(text.find('\n', std::max(line_feed_, begin_)), end_);
    carriage_return_ = std::min(text.find('\r', std::max(carriage_return_, begin_)), end_);
    const size_t line_end = std::min(line_feed_, carriage_return_);
    if (line_end - begin_ > max_line_bytes) {
      throw LineFault(place_.line,
                      "the line is longer than the limit of 64 MiB; store such rows as Parquet "
                      "or HDF5");
    }
    // A carriage return may have its line feed still to come.
    if (ended_ || line_feed_ < end_ || carriage_return_ + 1 < end_) return line_end;
    read_more();
  }
}

// Of the line that was just taken.
std::string_view LineReader::in_utf8(std::string_view line) {
  if (encoding_.is_utf8()) {
    if (is_utf8(line)) return line;
  } else {
    if (is_ascii(line)) return line;
    if (!decoder_) decoder_.emplace(encoding_.name);
    converted_.clear();
    if (decoder_->append_all(line, converted_)) return converted_;
  }
  throw LineFault(place_.line - 1, encoding_.fault(line));
}

std::optional<std::string_view> LineReader::next_bytes() {
  const size_t line_end = find_line_end();
  if (begin_ == end_) return std::nullopt;
  const std::string_view line(buffer_.data() + begin_, line_end - begin_);
  const bool ends_with_both = line_end + 1 == line_feed_;
  const size_t after = std::min(end_, line_end + (ends_with_both ? 2 : 1));
  place_ = {place_.offset + static_cast<int64_t>(after - begin_), place_.line + 1};
  begin_ = after;
  return line;
}

std::optional<std::string_view> LineReader::next() {
  std::optional<std::string_view> line = next_bytes();
  if (line && !all_ascii_) {
    line = in_utf8(*line);
    take_prefix(*line, utf8_mark);  // in any line, since files get joined
  }
  return line;
}

int64_t line_start_from(const TextFile& file, int64_t offset) {
  LineReader lines(file, {offset - 1});
  lines.next_bytes();
  return lines.place().offset;
}

}  // namespace coppice
