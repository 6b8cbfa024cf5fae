// How the bytes of a text file stand for its characters.
#pragma once

#include <string>
#include <string_view>

namespace coppice {

struct TextEncoding {
  std::string name = "UTF-8";  // iconv's
  // ASCII is itself and no byte shifts the meaning of later ones, so any line can be decoded alone.
  bool is_by_line = true;

  static TextEncoding named(std::string name);
  bool is_utf8() const { return name == "UTF-8"; }
  std::string fault(std::string_view bytes) const;  // the end of a message about bytes that do not decode
};

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace coppice
