#include "io/text/encodings.h"

#include <fmt/core.h>

#include <numeric>

#include "base/decoding.h"
#include "base/text.h"

namespace coppice {

TextEncoding TextEncoding::named(std::string name) {
  std::string ascii(128, '\0');
  std::iota(ascii.begin(), ascii.end(), '\0');
  ascii += "\x1B$B00";  // ISO 2022 passes an escape on unless such a shift follows it
  const bool is_by_line = decoded(ascii, name) == ascii;
  return {std::move(name), is_by_line};
}

std::string TextEncoding::fault(std::string_view bytes) const {
  return fmt::format(
      "{} is not {}; set data.csv.encoding to the file's encoding, such as windows-1252 or shift_jis, or "
      "save it as UTF-8",
      in_quotes(bytes), name);
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

bool is_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
    } else if (const auto character = first_character(text.substr(at))) {
      at += character->bytes;
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace coppice
