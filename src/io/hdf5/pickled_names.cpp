#include "io/hdf5/pickled_names.h"

#include <charconv>
#include <cstdint>

#include "base/decoding.h"
#include "io/source/numbers.h"

namespace coppice {
namespace {

// Python's raw-unicode-escape: Latin-1, with other characters and the backslash as hexadecimal escapes.
std::optional<std::string> unescaped(std::string_view line) {
  std::string codes;
  while (!line.empty()) {
    uint32_t code = static_cast<unsigned char>(line[0]);
    const size_t digits = line.starts_with("\\u") ? 4 : line.starts_with("\\U") ? 8 : 0;
    if (digits > 0) {
      if (line.size() < 2 + digits) return std::nullopt;
      const char* end = line.data() + 2 + digits;
      if (std::from_chars(line.data() + 2, end, code, 16).ptr != end) return std::nullopt;
    }
    for (const int shift : {0, 8, 16, 24}) codes += static_cast<char>(code >> shift);
    line.remove_prefix(digits > 0 ? 2 + digits : 1);
  }
  return decoded(codes, "UTF-32LE");
}

std::optional<std::string> name_of(char opcode, std::string_view line) {
  if (opcode == 'V') return unescaped(line);
  if (opcode == 'I' && parse_whole<int64_t>(line)) return std::string(line);
  const bool is_plain_string = opcode == 'S' && line.size() >= 2 && line.find('\\') == std::string_view::npos;
  return is_plain_string ? std::optional(std::string(line.substr(1, line.size() - 2))) : std::nullopt;
}

}  // namespace

std::optional<std::vector<std::string>> pickled_names(std::string_view pickle) {
  if (!pickle.starts_with("(l")) return std::nullopt;
  pickle.remove_prefix(2);
  std::vector<std::string> names;
  while (!pickle.empty()) {
    const char opcode = pickle[0];
    pickle.remove_prefix(1);
    if (opcode == '.' || opcode == 't') return names;  // the end, or that of a tuple around the list
    if (opcode == 'a') continue;
    const size_t end = pickle.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    if (opcode != 'p') {
      std::optional<std::string> name = name_of(opcode, pickle.substr(0, end));
      if (!name) return std::nullopt;
      names.push_back(std::move(*name));
    }
    pickle.remove_prefix(end + 1);
  }
  return std::nullopt;
}

}  // namespace coppice
