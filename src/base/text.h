// Small pieces of text handling that messages and output files share.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace coppice {

// The candidate that `word` is most likely a misspelling of, for "did you mean". None if all are far off.
std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string_view> candidates);
std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string> candidates);

// Orders runs of digits by their value, so part-2 comes before part-10. Only equal texts are equivalent.
bool natural_less(std::string_view left, std::string_view right);

// The shortest text that reads back as the same value: 0.1, 3, 1e-05, inf, nan.
std::string number_text(double value);
std::string number_text(float value);

std::string count_text(std::int64_t count);                         // 1,234,567
std::string count_text(std::int64_t count, std::string_view noun);  // 1 row, 2 rows

// Such as "512 B" or "1.5 GiB".
std::string bytes_text(std::int64_t bytes);

// A user's text for a one-line message: in single quotes, cut if it is very long, and with control
// characters, invisible characters and invalid UTF-8 as escapes.
std::string in_quotes(std::string_view text);

struct Utf8Character {
  char32_t code = 0;
  std::size_t bytes = 0;
};

// None if `text` is empty or does not start with valid UTF-8.
std::optional<Utf8Character> first_character(std::string_view text);
std::size_t characters_in(std::string_view utf8);

// False for control characters, unusual spaces and line breaks, and marks of zero width.
bool is_visible(char32_t code);

std::string lower_case(std::string_view text);  // of ASCII letters alone, whatever the locale

}  // namespace coppice
