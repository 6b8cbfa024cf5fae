// Tests and trims of characters that no locale changes.
#pragma once

#include <algorithm>
#include <string_view>

namespace coppice {

inline constexpr std::string_view no_break_space = "\xC2\xA0";

constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_space_or_tab(char c) { return c == ' ' || c == '\t'; }

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

inline std::string_view without_blanks(std::string_view text) {
  // Where char is unsigned, a byte of a no-break space would pass the first test alone.
  const auto is_ink = [](char c) { return static_cast<signed char>(c) > ' '; };
  if (text.empty() || (is_ink(text.front()) && is_ink(text.back()))) return text;
  while (take_prefix(text, " ") || take_prefix(text, "\t") || take_prefix(text, no_break_space)) continue;
  while (take_suffix(text, " ") || take_suffix(text, "\t") || take_suffix(text, no_break_space)) continue;
  return text;
}

// `word` is in lower case.
inline bool equals_in_any_case(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word,
                            [](char a, char b) { return (is_ascii_letter(a) ? a | 0x20 : a) == b; });
}

}  // namespace coppice
