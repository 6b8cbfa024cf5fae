#include "text_table/text_stream.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "text_table/encodings.h"
#include "text_table/foreign_formats.h"
#include "text_table/line_fault.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;

constexpr size_t step_bytes = 64 << 10;

std::string head_of(const TextFile& file) {
  TextStream stream(file, 0);
  std::string head(1024, '\0');
  size_t size = 0;
  try {
    while (size < head.size()) {
      const size_t more = stream.read(std::span(head).subspan(size));
      if (more == 0) break;
      size += more;
    }
  } catch (const LineFault& fault) {
    throw error_in_line(file.name, 1 + std::count(head.begin(), head.end(), '\n'), fault.what());
  }
  head.resize(size);
  return head;
}

TextCompression compression_of(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return TextCompression::gzip;
  // The second is a skippable frame, which parallel compressors put first.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("P*M\x18")) return TextCompression::zstd;
  return TextCompression::none;
}

bool is_binary(std::string_view head) {
  const size_t controls = std::ranges::count_if(head, [](char c) {
    return static_cast<unsigned char>(c) < ' ' && "\t\n\r\x01\x1F"sv.find(c) == std::string_view::npos;
  });
  return controls >= 3 && controls * 50 > head.size();
}

}  // namespace

TextFile inspect_text_file(const std::string& path, const std::string& name,
                           const std::optional<std::string>& declared) {
  TextFile file{path, name};
  std::string head = head_of(file);
  file.form.compression = compression_of(head);
  if (file.form.compression != TextCompression::none) {
    require_arrow(name, "compressed");
    head = head_of(file);
  }
  refuse_foreign_format(name, head);
  file.form.encoding = encoding_of(head, declared ? std::optional(Encoding::latin1) : std::nullopt);
  if (is_binary(file.form.is_utf16() ? head_of(file) : head)) {
    throw InputError(
        "{} is not HDF5, Parquet or text, or it is damaged; if it is text, say how it is encoded with "
        "data.csv.encoding",
        name);
  }
  return file;
}

TextStream::TextStream(const TextFile& file, int64_t offset)
    : form_(file.form), file_(file.path, std::ios::binary) {
  if (!file_) throw InputError("cannot open {}: {}", file.name, std::generic_category().message(errno));
  if (form_.compression != TextCompression::none) decompressor_ = TextDecompressor::make(form_.compression);
  if (form_.can_seek()) {
    file_.seekg(offset);
    return;
  }
  std::string passed(std::min<size_t>(offset, step_bytes), '\0');
  while (offset > 0) {
    const size_t size = read(std::span(passed).first(std::min<size_t>(offset, passed.size())));
    if (size == 0) break;
    offset -= static_cast<int64_t>(size);
  }
}

size_t TextStream::read_stored(std::span<char> to) {
  file_.read(to.data(), std::ssize(to));
  if (file_.bad()) throw LineFault(0, "the file cannot be read: " + std::generic_category().message(errno));
  return file_.gcount();
}

size_t TextStream::read_decompressed(std::span<char> to) {
  if (!decompressor_) return read_stored(to);
  while (true) {
    if (compressed_taken_ == compressed_.size()) {
      compressed_.resize(step_bytes);
      compressed_.resize(read_stored(compressed_));
      compressed_taken_ = 0;
    }
    if (between_members_) {
      if (compressed_.empty()) return 0;
      // Tapes and some archivers pad with zeros.
      compressed_taken_ =
          std::min(compressed_.find_first_not_of('\0', compressed_taken_), compressed_.size());
      if (compressed_taken_ == compressed_.size()) continue;
    }
    const auto step = decompressor_->step(std::string_view(compressed_).substr(compressed_taken_), to);
    if (!step.damage.empty()) {
      throw LineFault(0, fmt::format("the compressed data is corrupt here or further on ({}); copy or write "
                                     "the file again",
                                     step.damage));
    }
    compressed_taken_ += step.read;
    between_members_ = step.member_ended;
    if (step.written > 0) return step.written;
    if (step.read == 0 && !step.member_ended) {
      throw LineFault(0, "the compressed data is truncated; copy or write the file again");
    }
  }
}

size_t TextStream::read(std::span<char> to) {
  if (!form_.is_utf16()) return read_decompressed(to);
  while (decoded_taken_ == decoded_.size()) {
    const size_t kept = wide_.size();
    wide_.resize(kept + step_bytes);
    wide_.resize(kept + read_decompressed(std::span(wide_).subspan(kept)));
    if (wide_.empty()) return 0;
    if (wide_.size() == kept) {
      throw LineFault(0,
                      "the file ends in the middle of a UTF-16 character, so it is truncated or "
                      "data.csv.encoding is wrong");
    }
    decoded_.clear();
    decoded_taken_ = 0;
    wide_.erase(0, append_utf16(wide_, *form_.encoding, decoded_));
  }
  const size_t size = decoded_.copy(to.data(), to.size(), decoded_taken_);
  decoded_taken_ += size;
  return size;
}

}  // namespace coppice
