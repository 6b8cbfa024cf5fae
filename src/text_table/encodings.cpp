#include "text_table/encodings.h"

#include <array>

#include "base/text.h"

namespace coppice {
namespace {

// Bytes 0x80 to 0x9F. All others are as in Latin-1.
constexpr std::u16string_view windows_1252 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
static_assert(windows_1252.size() == 32);

void append_character(char32_t code, std::string& utf8) {
  if (code < 0x80) {
    utf8 += static_cast<char>(code);
    return;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  utf8 += static_cast<char>((0xFF80 >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) utf8 += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

}  // namespace

std::optional<Encoding> encoding_of(std::string_view head, std::optional<Encoding> declared) {
  if (head.starts_with("\xFF\xFE")) return Encoding::utf16le;
  if (head.starts_with("\xFE\xFF")) return Encoding::utf16be;
  if (head.starts_with(utf8_mark)) return declared == Encoding::utf8 ? declared : std::nullopt;
  if (declared && declared != Encoding::utf16) return declared;

  // Digits, separators and line ends have a zero byte in UTF-16, and all on the same side.
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  const size_t most = std::max(zeros[0], zeros[1]);
  const bool looks_wide = most * 8 > head.size() && std::min(zeros[0], zeros[1]) * 8 < most;
  if (!declared && !looks_wide) return std::nullopt;
  return zeros[0] > zeros[1] ? Encoding::utf16be : Encoding::utf16le;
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

void append_single_bytes(std::string_view text, Encoding encoding, std::string& utf8) {
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool differs = encoding == Encoding::windows1252 && byte >= 0x80 && byte < 0xA0;
    append_character(differs ? windows_1252[byte - 0x80] : byte, utf8);
  }
}

size_t append_utf16(std::string_view text, Encoding encoding, std::string& utf8) {
  const size_t high = encoding == Encoding::utf16be ? 0 : 1;
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<unsigned char>(text[at + high]) << 8 | static_cast<unsigned char>(text[at + 1 - high]);
  };
  size_t at = 0;
  for (; at + 2 <= text.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800) {
      if (at + 4 > text.size()) break;
      if ((unit(at + 2) & 0xFC00) == 0xDC00) {
        at += 2;
        code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
      }
    }
    append_character(code >= 0xD800 && code < 0xE000 ? 0xFFFD : code, utf8);
  }
  return at;
}

}  // namespace coppice
