#include "base/text.h"

#include <fmt/core.h>

#include <utf8proc.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace coppice {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before_last(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// None if the two are unrelated. A few slips of the hand are nearer than a part that was left out or added.
std::optional<std::size_t> remoteness(std::string_view word, std::string_view name) {
  constexpr std::size_t most_slips = 3;
  constexpr std::size_t shortest_part = 4;
  constexpr std::size_t longest_compared = 256;
  const auto [shorter, longer] = word.size() < name.size() ? std::pair(word, name) : std::pair(name, word);
  if (longer.size() > longest_compared) return std::nullopt;
  const std::size_t slips = std::min(most_slips, (longer.size() + 1) / 3);
  const std::size_t extra = longer.size() - shorter.size();
  if (extra <= slips) {
    if (const std::size_t distance = edit_distance(word, name); distance <= slips) return distance;
  }
  if (shorter.size() >= shortest_part && longer.find(shorter) != std::string_view::npos) {
    return most_slips + extra;
  }
  return std::nullopt;
}

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Removes the leading run of digits from `text`, and returns it without its leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

std::strong_ordering natural_order(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view left_number = take_number(left);
      const std::string_view right_number = take_number(right);
      if (left_number.size() != right_number.size()) return left_number.size() <=> right_number.size();
      if (left_number != right_number) return left_number <=> right_number;
    } else {
      if (left.front() != right.front()) return left <=> right;
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.size() <=> right.size();
}

std::string escape(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lower_word = lower_case(word);
  std::optional<std::string> nearest;
  std::size_t least = 0;
  for (const std::string_view candidate : candidates) {
    const std::optional<std::size_t> distance = remoteness(lower_word, lower_case(candidate));
    if (distance && (!nearest || *distance < least)) {
      nearest = candidate;
      least = *distance;
    }
  }
  return nearest;
}

std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string> candidates) {
  return nearest_name(word, std::vector<std::string_view>(candidates.begin(), candidates.end()));
}

bool natural_less(std::string_view left, std::string_view right) {
  const std::strong_ordering order = natural_order(left, right);
  return std::is_eq(order) ? left < right : std::is_lt(order);
}

// A NaN's sign differs between processors, so it is not shown.
std::string number_text(double value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }
std::string number_text(float value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }

std::string count_text(std::int64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string count_text(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string bytes_text(std::int64_t bytes) {
  constexpr std::array<std::string_view, 7> units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; std::abs(amount) >= 1023.95; ++unit) amount /= 1024;  // or it would round to 1024.0
  return fmt::format("{} {}", std::round(amount * 10) / 10, units.at(unit));
}

std::string in_quotes(std::string_view text) {
  constexpr int most_characters = 300;  // room for a deep path
  std::string shown = "'";
  for (int count = 0; !text.empty() && count < most_characters; ++count) {
    const std::optional<Utf8Character> character = first_character(text);
    if (!character) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (is_visible(character->code)) {
      shown += text.substr(0, character->bytes);
    } else {
      shown += escape(character->code);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return shown + (text.empty() ? "'" : "...'");
}

std::optional<Utf8Character> first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes <= 0) return std::nullopt;
  return Utf8Character{static_cast<char32_t>(code), static_cast<std::size_t>(bytes)};
}

std::size_t characters_in(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

bool is_visible(char32_t code) {
  return code >= 0x20 && (code < 0x7f || code > 0xa0) && (code < 0x2000 || code > 0x200f) &&
         (code < 0x2028 || code > 0x202f) && (code < 0x205f || code > 0x206f) && code != 0xfeff;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

}  // namespace coppice
