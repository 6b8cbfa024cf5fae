#include "io/text/text_stream.h"

#include <algorithm>

#include "io/text/line_fault.h"
#include "io/text/stored_bytes.h"

namespace coppice {
namespace {

constexpr size_t step_bytes = 64 << 10;
constexpr size_t shown_bytes = 8;

}  // namespace

TextStream::TextStream(const TextFile& file, int64_t offset) : encoding_(file.form.encoding) {
  const TextForm& form = file.form;
  bytes_ = form.compression == TextCompression::none
               ? std::make_unique<StoredBytes>(file.path, file.name, form.can_seek() ? offset : 0)
               : Unpacker::open(file.path, file.name, form.compression);
  if (!encoding_.is_by_line) decoder_.emplace(encoding_.name);
  if (form.can_seek()) return;
  std::string passed(std::min<size_t>(offset, step_bytes), '\0');
  while (offset > 0) {
    const size_t size = read(std::span(passed).first(std::min<size_t>(offset, passed.size())));
    if (size == 0) break;
    offset -= static_cast<int64_t>(size);
  }
}

// False at the end.
bool TextStream::decode_more() {
  if (is_stuck_) throw LineFault(0, encoding_.fault(undecoded_.substr(0, shown_bytes)));
  decoded_.clear();
  decoded_taken_ = 0;
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + step_bytes);
  undecoded_.resize(kept + bytes_->read(std::span(undecoded_).subspan(kept)));
  if (undecoded_.empty()) {
    decoder_->finish(decoded_);
    return !decoded_.empty();
  }
  if (undecoded_.size() == kept) {
    throw LineFault(0, fmt::format("the file ends in the middle of a {} character, so it is truncated or "
                                   "data.csv.encoding is wrong",
                                   encoding_.name));
  }
  std::string_view rest = undecoded_;
  is_stuck_ = !decoder_->append(rest, decoded_);
  undecoded_.erase(0, undecoded_.size() - rest.size());
  return true;
}

size_t TextStream::read(std::span<char> to) {
  if (!decoder_) return bytes_->read(to);
  while (decoded_taken_ == decoded_.size()) {
    if (!decode_more()) return 0;
  }
  const size_t size = decoded_.copy(to.data(), to.size(), decoded_taken_);
  decoded_taken_ += size;
  return size;
}

std::string text_at(const TextFile& file, int64_t offset, size_t size) {
  std::string text(size, '\0');
  size_t filled = 0;
  try {
    TextStream stream(file, offset);
    while (filled < size) {
      const size_t more = stream.read(std::span(text).subspan(filled));
      if (more == 0) break;
      filled += more;
    }
  } catch (const LineFault& fault) {
    throw error_in_line(file.name, 1 + std::ranges::count(text, '\n'), fault.what());
  }
  text.resize(filled);
  return text;
}

}  // namespace coppice
