#include "base/spelling.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <unordered_set>

#include "base/text.h"

namespace coppice {
namespace {

// Bytes that are not UTF-8 stay as they are.
std::string case_folded(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return lower_case(text);
  constexpr auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                 &folded, options);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  return size < 0 ? std::string(text) : std::string(folded, folded + size);
}

// By its digits, so that long ids stay apart: +002.50 is 2.5.
std::optional<std::string> plain_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string_view whole = text.substr(0, point);
  std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const auto are_digits = [](std::string_view part) {
    return part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  if ((whole.empty() && fraction.empty()) || !are_digits(whole) || !are_digits(fraction)) return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  if (whole.empty() && fraction.empty()) return "0";
  return std::string(is_negative ? "-0" : "0").append(whole).append(".").append(fraction);
}

// Alike texts have one key.
std::string key_of(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  std::string key = case_folded(text);
  key.erase(key.find_last_not_of(blanks) + 1);
  key.erase(0, key.find_first_not_of(blanks));
  return plain_number(key).value_or(key);
}

}  // namespace

Spellings::Spellings(std::span<const std::string> known) : known_(known) {
  by_hash_.reserve(known.size());
  for (const std::string& text : known) {
    by_hash_.emplace_back(std::hash<std::string>()(key_of(text)), by_hash_.size());
  }
  std::ranges::sort(by_hash_);
}

std::optional<std::size_t> Spellings::find(std::string_view text) const {
  const std::string key = key_of(text);
  std::optional<std::size_t> found;
  for (const auto& [hash, position] : std::ranges::equal_range(by_hash_, std::hash<std::string>()(key), {},
                                                               &decltype(by_hash_)::value_type::first)) {
    if (key_of(known_[position]) != key) continue;
    if (found && known_[*found] != known_[position]) return std::nullopt;
    found = position;
  }
  return found;
}

std::vector<std::string> respelt(std::vector<std::string> names, std::span<const std::string> known) {
  std::unordered_set<std::string_view> lacking(known.begin(), known.end());
  for (const std::string& name : names) lacking.erase(name);
  if (lacking.empty()) return names;
  const Spellings spellings(known);
  std::map<std::size_t, std::vector<std::size_t>> claims;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto position = spellings.find(names[index]);
    if (position && lacking.contains(known[*position])) claims[*position].push_back(index);
  }
  for (const auto& [position, claimants] : claims) {
    if (claimants.size() == 1) names[claimants[0]] = known[position];
  }
  return names;
}

}  // namespace coppice
