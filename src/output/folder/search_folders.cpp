#include "output/folder/search_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "output/folder/output_folder.h"

namespace coppice {
namespace {

bool is_plain(char32_t code, bool is_first) {
  if (code >= 0x80) return is_visible(code);
  const bool is_letter = (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
  if (is_letter || (code >= '0' && code <= '9') || code == '_') return true;
  return !is_first && (code == '.' || code == '-' || code == '+' || code == '=');
}

std::string safe_name(std::string_view name) {
  constexpr size_t longest = 100;
  std::string safe;
  while (!name.empty() && safe.size() < longest) {
    const std::optional<Utf8Character> next = first_character(name);
    const size_t bytes = next ? next->bytes : 1;
    safe += next && is_plain(next->code, safe.empty()) ? name.substr(0, bytes) : "_";
    name.remove_prefix(bytes);
  }
  if (safe.empty()) return "_";
  if (safe.back() == '.') safe.back() = '_';
  return safe;
}

// Files are told by their extensions, which covers those of earlier jobs in the same folder too.
bool is_own_name(const std::string& lower) {
  constexpr std::array extensions = {".csv", ".json", ".yaml", ".html", ".h5", ".parquet"};
  return OutputFolder::is_reserved(lower) ||
         std::ranges::any_of(extensions, [&](const char* extension) { return lower.ends_with(extension); });
}

}  // namespace

std::vector<std::string> search_folders(std::span<const std::string> names) {
  std::vector<std::string> folders(names.size());
  std::set<std::string> taken;
  const auto claim = [&](size_t search, const std::string& folder) {
    const std::string lower = lower_case(folder);
    if (!is_own_name(lower) && taken.insert(lower).second) folders[search] = folder;
  };
  // A name that is safe as it is never makes way for one that was changed.
  for (size_t search = 0; search < names.size(); ++search) {
    if (safe_name(names[search]) == names[search]) claim(search, names[search]);
  }
  std::map<std::string, int> last_numbers;
  for (size_t search = 0; search < names.size(); ++search) {
    const std::string safe = safe_name(names[search]);
    if (folders[search].empty()) claim(search, safe);
    while (folders[search].empty())
      claim(search, fmt::format("{}-{}", safe, ++last_numbers.try_emplace(safe, 1).first->second));
  }
  return folders;
}

}  // namespace coppice
