// The bytes of a text file, unpacked, and in UTF-8 unless its lines can be decoded alone. Offsets count these
// bytes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/decoding.h"
#include "io/text/encodings.h"
#include "io/text/unpacker.h"

namespace coppice {

struct TextForm {
  TextCompression compression = TextCompression::none;
  TextEncoding encoding;

  bool can_seek() const { return compression == TextCompression::none && encoding.is_by_line; }

  void serialize(auto& archive) { archive(compression, encoding.name, encoding.is_by_line); }
};

struct TextFile {
  std::string path;
  std::string name;  // for messages
  TextForm form;

  struct Copy {
    std::shared_ptr<const void> handle;  // which keeps `path` alive
    std::int64_t bytes = 0;
  };
  std::optional<Copy> copy;  // if `path` is that of an unpacked copy
};

// Damage is a LineFault of line 0. It comes once the text before it has been read.
class TextStream {
 public:
  TextStream(const TextFile& file, std::int64_t offset);

  std::size_t read(std::span<char> to);  // zero at the end

 private:
  bool decode_more();

  TextEncoding encoding_;
  std::unique_ptr<Unpacker> bytes_;
  std::optional<Decoder> decoder_;
  std::string undecoded_;
  bool is_stuck_ = false;  // at the start of `undecoded_`
  std::string decoded_;
  std::size_t decoded_taken_ = 0;
};

// At most `size` bytes from `offset` on. Throws InputError.
std::string text_at(const TextFile& file, std::int64_t offset, std::size_t size);

}  // namespace coppice
