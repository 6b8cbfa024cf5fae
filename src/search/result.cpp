#include "search/result.h"

#include <fmt/core.h>

#include "base/text.h"

namespace coppice {

constexpr std::string_view search_opening = "in the search ";

std::string in_search(const std::string& name) {
  return name.empty() ? "" : fmt::format("{}{}, ", search_opening, in_quotes(name));
}

std::vector<std::string> warnings_for(const std::string& name, std::span<const std::string> warnings) {
  const std::string own_opening = in_search(name);
  std::vector<std::string> own;
  for (const std::string& warning : warnings) {
    if (!warning.starts_with(search_opening) || warning.starts_with(own_opening)) own.push_back(warning);
  }
  return own;
}

}  // namespace coppice
