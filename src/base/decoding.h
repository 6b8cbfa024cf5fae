// Turns bytes of a named encoding into UTF-8, with iconv.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace coppice {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// iconv's name for an encoding that may be spelt as Python does. None if iconv does not know it.
std::optional<std::string> iconv_name(std::string_view spelling);

// What a byte-order mark at the start of `bytes` names.
std::optional<std::string> marked_encoding(std::string_view bytes);

class Decoder {
 public:
  // `encoding` is iconv's name. Throws InputError if this host lacks it.
  explicit Decoder(const std::string& encoding);

  // Takes from the front of `bytes` all but a character that is cut off. False if it stops at invalid bytes.
  bool append(std::string_view& bytes, std::string& utf8);
  // Ends a text: some encodings hold a letter back until they have seen whether an accent follows.
  void finish(std::string& utf8);
  // Both of these, for a whole text. False unless all of it decodes.
  bool append_all(std::string_view bytes, std::string& utf8);

 private:
  std::unique_ptr<void, int (*)(void*)> descriptor_;
};

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding);

}  // namespace coppice
