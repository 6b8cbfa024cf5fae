#include "io/source/missing_words.h"

#include <algorithm>

#include "io/source/characters.h"

namespace coppice {

MissingWords::MissingWords(const std::optional<std::vector<std::string>>& declared)
    : listed_(declared.value_or(std::vector<std::string>{"NA", "N/A", "#N/A", "?"})),
      nulls_{"nan", "-nan", "null", "none", "nat", "<na>", "\\n"} {
  if (!declared) nulls_.insert(nulls_.end(), {"na", "n/a"});
  std::erase(listed_, "");
  for (const std::string& word : listed_) first_bytes_[static_cast<unsigned char>(word[0])] = true;
  for (const char first : std::string_view("nN-<\\")) first_bytes_[static_cast<unsigned char>(first)] = true;
}

bool MissingWords::is_listed(std::string_view text) const {
  return std::ranges::find(listed_, text) != listed_.end();
}

bool MissingWords::is_null(std::string_view text) const {
  if (is_ascii_digit(text.back())) return false;  // negative numbers come this far
  return std::ranges::any_of(nulls_, [&](const std::string& word) { return equals_in_any_case(text, word); });
}

}  // namespace coppice
