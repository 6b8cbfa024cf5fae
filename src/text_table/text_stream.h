// The bytes of a text file, decompressed, and with UTF-16 turned into UTF-8. Offsets count these bytes.
#pragma once

#include <fstream>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "config/job.h"
#include "text_table/arrow_parts.h"
#include "text_table/encodings.h"

namespace coppice {

struct TextForm {
  TextCompression compression = TextCompression::none;
  std::optional<Encoding> encoding;  // as encoding_of gives it

  bool is_utf16() const { return encoding == Encoding::utf16le || encoding == Encoding::utf16be; }
  bool can_seek() const { return compression == TextCompression::none && !is_utf16(); }
};

struct TextFile {
  std::string path;
  std::string name;  // for messages
  TextForm form;
};

// Throws InputError if the file is no text, and says what it is instead.
TextFile inspect_text_file(const std::string& path, const std::string& name,
                           const std::optional<std::string>& declared);

// Damage is a LineFault of line 0.
class TextStream {
 public:
  TextStream(const TextFile& file, std::int64_t offset);

  std::size_t read(std::span<char> to);  // zero at the end

 private:
  std::size_t read_stored(std::span<char> to);
  std::size_t read_decompressed(std::span<char> to);

  TextForm form_;
  std::ifstream file_;

  std::unique_ptr<TextDecompressor> decompressor_;
  std::string compressed_;
  std::size_t compressed_taken_ = 0;
  bool between_members_ = true;

  std::string wide_;  // UTF-16 that is not yet decoded
  std::string decoded_;
  std::size_t decoded_taken_ = 0;
};

}  // namespace coppice
