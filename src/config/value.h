// A YAML value that remembers how it was spelt and where, and its forms in YAML, Python and JSON.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

struct Place {
  std::shared_ptr<const std::string> source;  // a file's name, or a flag
  int line = 0;                               // from 1; 0 if the source has no lines

  std::string text() const;

  // Throws an InputError that starts with the place.
  [[noreturn]] void refuse(std::string_view problem) const;
};

struct MapEntry;

// The kind is only a first reading: a key that wants a name takes `text`, so a column may be called 010.
struct Value {
  enum class Kind : std::uint8_t { null, boolean, integer, real, text, list, map };
  Kind kind = Kind::null;
  std::string text;        // of any scalar, as it was spelt
  std::int64_t whole = 0;  // of an integer or a boolean
  double number = 0;       // of an integer or a real
  std::vector<Value> items;
  std::vector<MapEntry> entries;
  Place place;

  bool is(Kind other) const { return kind == other; }
  bool is_number() const { return is(Kind::integer) || is(Kind::real); }
  bool is_collection() const { return is(Kind::list) || is(Kind::map); }

  // Null if there is no such entry. A path is keys joined by dots.
  const Value* find(std::string_view path) const;
  Value* find(std::string_view path);
};

struct MapEntry {
  Value key;
  Value value;
};

// What a scalar without quotes means. Python's spellings count too: None, True, 1_000, np.float64(0.1).
Value plain_scalar(std::string_view text, const Place& place = {});
Value text_scalar(std::string_view text, const Place& place = {});

std::string yaml_text(const Value& value);  // on one line; the same to YAML 1.1 and 1.2
std::string python_text(const Value& value);
std::string json_text(const Value& value);

}  // namespace coppice
