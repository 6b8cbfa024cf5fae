#include "base/decoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;
using Pair = std::pair<std::string_view, std::string_view>;

// By spellings without case, hyphens and underscores.
constexpr auto common_names = std::to_array<Pair>({{"utf8", "UTF-8"},
                                                   {"utf8sig", "UTF-8"},
                                                   {"ascii", "UTF-8"},
                                                   {"utf16", "UTF-16"},
                                                   {"utf16le", "UTF-16LE"},
                                                   {"utf16be", "UTF-16BE"},
                                                   {"latin1", "ISO-8859-1"},
                                                   {"iso88591", "ISO-8859-1"},
                                                   {"windows1252", "CP1252"},
                                                   {"cp1252", "CP1252"},
                                                   {"macroman", "MACINTOSH"}});

// The mark of UTF-32LE starts with that of UTF-16LE.
constexpr auto marks = std::to_array<Pair>({{utf8_mark, "UTF-8"},
                                            {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                            {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                            {"\xFF\xFE", "UTF-16LE"},
                                            {"\xFE\xFF", "UTF-16BE"}});

// Null if there is none.
iconv_t open_descriptor(const std::string& encoding) {
  iconv_t descriptor = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<std::intptr_t>(descriptor) == -1 ? nullptr : descriptor;
}

// Returns zero, or iconv's error.
int convert(iconv_t descriptor, char** from, size_t* left, std::string& utf8) {
  constexpr size_t longest_step = 16;  // of output, for one character of input
  while (true) {
    const size_t before = utf8.size();
    size_t room = 2 * (left == nullptr ? 0 : *left) + longest_step;
    utf8.resize(before + room);
    char* to = utf8.data() + before;
    const int error = iconv(descriptor, from, left, &to, &room) == static_cast<size_t>(-1) ? errno : 0;
    utf8.resize(utf8.size() - room);
    if (error != E2BIG) return error;
  }
}

}  // namespace

std::optional<std::string> iconv_name(std::string_view spelling) {
  std::string bare = lower_case(spelling);
  std::erase_if(bare, [](char character) { return character == '-' || character == '_'; });
  if (const auto common = std::ranges::find(common_names, bare, &Pair::first); common != common_names.end())
    return std::string(common->second);
  // To iconv no name means the locale's, and a suffix such as //IGNORE drops what does not decode.
  if (bare.find_first_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos ||
      bare.find("//") != std::string::npos) {
    return std::nullopt;
  }
  std::string hyphenated(spelling);
  std::ranges::replace(hyphenated, '_', '-');
  for (const std::string& name : {std::string(spelling), hyphenated, bare}) {
    if (iconv_t descriptor = open_descriptor(name)) {
      iconv_close(descriptor);
      return name;
    }
  }
  return std::nullopt;
}

std::optional<std::string> marked_encoding(std::string_view bytes) {
  for (const auto& [mark, name] : marks) {
    if (bytes.starts_with(mark)) return std::string(name);
  }
  return std::nullopt;
}

Decoder::Decoder(const std::string& encoding) : descriptor_(open_descriptor(encoding), iconv_close) {
  if (descriptor_ == nullptr) {
    throw InputError("this host's iconv cannot decode {}; save the file as UTF-8", in_quotes(encoding));
  }
}

bool Decoder::append(std::string_view& bytes, std::string& utf8) {
  if (bytes.empty()) return true;
  char* from = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  const int error = convert(descriptor_.get(), &from, &left, utf8);
  bytes.remove_prefix(bytes.size() - left);
  return error == 0 || error == EINVAL;
}

void Decoder::finish(std::string& utf8) { convert(descriptor_.get(), nullptr, nullptr, utf8); }

bool Decoder::append_all(std::string_view bytes, std::string& utf8) {
  append(bytes, utf8);
  finish(utf8);
  return bytes.empty();
}

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding) {
  std::string utf8;
  return Decoder(encoding).append_all(bytes, utf8) ? std::optional(std::move(utf8)) : std::nullopt;
}

}  // namespace coppice
