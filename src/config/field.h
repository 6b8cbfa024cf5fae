// Reads the value of one key as a number, a name or a list, or refuses it with its place and the fix.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/value.h"

namespace coppice {

using Names = std::vector<std::string_view>;

// "a, b or c".
std::string listed(std::span<const std::string_view> names, std::string_view last_joint = "or");

// What to say after a name that is not among `known`: the nearest, or else all of them.
std::string suggestion(std::string_view name, std::span<const std::string_view> known);

struct Range {
  static constexpr double unbounded = std::numeric_limits<float>::max();  // trees hold float32
  double low = -unbounded;
  double high = unbounded;
  bool includes_low = true;
  bool includes_high = true;

  bool has(double number) const;
  std::string text(std::string_view noun) const;  // such as "a number in (0, 1]"
};

struct Field {
  Value value;
  std::string key;  // dotted

  bool is_null() const { return value.is(Value::Kind::null); }

  [[noreturn]] void refuse(std::string_view problem) const;  // the problem follows the key
  [[noreturn]] void expected(std::string_view what) const;

  Field unquoted() const;            // as if the value had no quotes
  std::vector<Field> items() const;  // a lone value is a list of one

  double number(const Range& range) const;
  std::int64_t whole(const Range& range) const;
  bool boolean() const;
  std::string text() const;  // of any scalar, as it was spelt

  // A position in `names`. The `unbuilt` ones are refused as not supported.
  std::size_t choice(std::span<const std::string_view> names, const Names& unbuilt = {}) const;
};

inline constexpr std::string_view not_supported = "is not supported by this version of coppice";

}  // namespace coppice
