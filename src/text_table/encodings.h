// Turns the encodings that text files come in into UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/job.h"

namespace coppice {

enum class Encoding : std::uint8_t { utf8, utf16, utf16le, utf16be, latin1, windows1252 };

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// The encoding of a file that starts with `head`; never Encoding::utf16. A byte-order mark wins over what
// was declared. None stands for UTF-8 in the lines that are valid as such, and Windows-1252 in the others.
std::optional<Encoding> encoding_of(std::string_view head, std::optional<Encoding> declared);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

void append_single_bytes(std::string_view text, Encoding encoding, std::string& utf8);

// Returns how many bytes it took: all but a character that is cut off. Half a surrogate pair becomes U+FFFD.
std::size_t append_utf16(std::string_view text, Encoding encoding, std::string& utf8);

}  // namespace coppice
