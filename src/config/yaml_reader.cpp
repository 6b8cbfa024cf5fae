#include "config/yaml_reader.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "config/job_text.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

constexpr std::size_t max_depth = 32;
constexpr std::string_view standard_tag = "tag:yaml.org,2002:";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// About the length of its shortest text.
std::size_t bytes_of(const Value& value) {
  std::size_t bytes = value.text.size() + 2;
  for (const Value& item : value.items) bytes += bytes_of(item);
  for (const auto& [key, item] : value.entries) bytes += bytes_of(key) + bytes_of(item);
  return bytes;
}

std::size_t depth_of(const Value& value) {
  std::size_t below = 0;
  for (const Value& item : value.items) below = std::max(below, depth_of(item));
  for (const MapEntry& entry : value.entries) below = std::max(below, depth_of(entry.value));
  return value.is_collection() ? below + 1 : 0;
}

// Word processors and web pages swap these in, and they would silently become part of a name.
void refuse_typography(std::string_view plain_text, const Place& place) {
  for (const std::string_view quote : {"\u2018", "\u2019", "\u201c", "\u201d", "\u201e"}) {
    if (!plain_text.starts_with(quote)) continue;
    place.refuse(
        fmt::format("{} has typographic quotes; use straight ones (' or \")", in_quotes(plain_text)));
  }
  if (plain_text.starts_with("\u00a0") || plain_text.ends_with("\u00a0") || contains(plain_text, ":\u00a0")) {
    place.refuse(fmt::format("{} has a no-break space; use ordinary spaces", in_quotes(plain_text)));
  }
}

// Adds the entries of `source` whose keys are not among `lines` yet.
void merge(const Value& source, std::map<std::string, int>& lines, Value& map) {
  if (source.is(Kind::list)) {
    for (const Value& item : source.items) merge(item, lines, map);
    return;
  }
  if (!source.is(Kind::map)) source.place.refuse("the merge key << needs a map, such as <<: *name");
  for (const MapEntry& entry : source.entries) {
    if (lines.emplace(entry.key.text, entry.key.place.line).second) map.entries.push_back(entry);
  }
}

// From a collection whose items are keys and values in turn.
Value map_of(Value collection) {
  Value map{.kind = Kind::map, .place = collection.place};
  std::map<std::string, int> lines;
  const Value* merged = nullptr;
  for (std::size_t i = 0; i + 1 < collection.items.size(); i += 2) {
    Value& key = collection.items[i];
    Value& value = collection.items[i + 1];
    if (key.is_collection() || key.is(Kind::null)) {
      key.place.refuse("a key must be a name, not null, a list or a map; put a name like that in quotes");
    }
    if (const auto [first, is_new] = lines.emplace(key.text, key.place.line); !is_new) {
      key.place.refuse(fmt::format("the key {} is repeated{}; keep one of the two", in_quotes(key.text),
                                   first->second > 0 ? fmt::format(" from line {}", first->second) : ""));
    }
    if (value.is(Kind::null)) value.place = key.place;  // an absent value has the next token's place
    if (key.text == "<<") {
      merged = &value;
    } else {
      map.entries.push_back({std::move(key), std::move(value)});
    }
  }
  if (merged != nullptr) merge(*merged, lines, map);
  return map;
}

// yaml-cpp's own nodes keep repeated keys and expand aliases without bound, so this builds from its events.
class Builder final : public YAML::EventHandler {
 public:
  Builder(Place start, std::size_t text_bytes) : start_(std::move(start)), expanded_bytes_(text_bytes) {}

  Value take_document() { return document_ ? std::move(*document_) : Value{.place = start_}; }
  int last_line() const { return last_line_; }
  Place place_of(int line) const { return {start_.source, start_.line > 0 ? start_.line + line : 0}; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma or bracket, the parser reports empty documents for ever.
    if (std::exchange(document_position_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.place = place_of(mark.line)}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const Place place = arrive(mark, tag);
    const bool is_quoted = tag == "!" || tag.ends_with(":str");
    if (!is_quoted) refuse_typography(text, place);
    Value value = is_quoted ? text_scalar(text, place) : plain_scalar(text, place);
    if (tag.ends_with(":float") && value.is(Kind::integer)) value.kind = Kind::real;
    add(std::move(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Place place = place_of(mark.line);
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) place.refuse("an alias refers to the value that holds it; remove it");
    count(found->second, expanded_bytes_, place);
    check_depth(depth_of(found->second), place);
    Value value = found->second;
    value.place = place;
    add(std::move(value), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, arrive(mark, tag), anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, arrive(mark, tag), anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  Place arrive(const YAML::Mark& mark, std::string_view tag) {
    last_line_ = mark.line;
    Place place = place_of(mark.line);
    if (document_) {
      place.refuse(
          "a second YAML document starts here; keep one job in a file, and indent its sections alike");
    }
    const bool is_standard =
        tag.starts_with(standard_tag) && !contains(tag, "/") && !tag.ends_with(":binary");
    if (tag != "?" && tag != "!" && !is_standard) {
      place.refuse(fmt::format(
          "the tag {} is not supported; write a plain value, in quotes if it starts with !", in_quotes(tag)));
    }
    return place;
  }

  static void count(const Value& copy, std::size_t& bytes, const Place& place) {
    bytes += bytes_of(copy);
    if (bytes > max_job_bytes) place.refuse("with its aliases expanded, the job is over the limit of 1 MiB");
  }

  void check_depth(std::size_t levels, const Place& place) const {
    if (open_.size() + levels <= max_depth) return;
    place.refuse(fmt::format("lists and maps are nested over the limit of {} deep", max_depth));
  }

  void open(Kind kind, const Place& place, YAML::anchor_t anchor) {
    check_depth(1, place);
    open_.emplace_back(Value{.kind = kind, .place = place}, anchor);
  }

  void close() {
    auto [collection, anchor] = std::move(open_.back());
    open_.pop_back();
    add(collection.is(Kind::map) ? map_of(std::move(collection)) : std::move(collection), anchor);
  }

  void add(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count(value, anchored_bytes_, value.place);
      anchored_[anchor] = value;
    }
    if (!open_.empty()) {
      open_.back().first.items.push_back(std::move(value));
    } else if (!value.is(Kind::null)) {
      document_ = std::move(value);
    }
  }

  Place start_;
  std::size_t expanded_bytes_;
  std::size_t anchored_bytes_ = 0;
  std::vector<std::pair<Value, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Value> anchored_;
  std::optional<Value> document_;
  int document_position_ = -1;
  int last_line_ = 0;  // from 0, of the last value that was read
};

std::string_view line_of(std::string_view text, int line) {
  for (; line > 0; --line) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

std::string_view advice(std::string_view cause, std::string_view line) {
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) return "indent with spaces, not tabs";
  if (contains(line, "\u00a0")) return "replace its no-break spaces with ordinary ones";
  if (line.starts_with("```")) return "remove the lines of backticks";
  if (contains(cause, "anchor") || contains(cause, "alias"))
    return "put text that starts with * or & in quotes";
  if (contains(cause, "escape") || contains(cause, "hex"))
    return "put text with backslashes in single quotes";
  if (contains(cause, "in scalar")) return "close the quote";
  if (contains(cause, "flow"))
    return "close each [ and {, and quote text inside them that has , : [ ] { or }";
  if (line.ends_with(',')) return "outside [ ] and { }, leave out the comma at the end";
  return "check the indentation, write `key: value`, and put text with special characters in quotes";
}

}  // namespace

Value read_yaml(std::string_view bytes, const Place& start) {
  const std::string text = decode_job_text(bytes, {start.source});
  // yaml-cpp lets an unclosed quote run to the end of a text that ends with a line feed.
  std::istringstream stream(text + "#");
  Builder builder(start, text.size());
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const bool at_end = error.mark.line < 0 || error.mark.line >= std::ranges::count(text, '\n');
    int line_index = at_end ? builder.last_line() : error.mark.line;
    // A no-break space after a colon trips the parser only on the next line.
    if (line_index > 0 && contains(line_of(text, line_index - 1), ":\u00a0")) --line_index;
    const std::string_view line = line_of(text, line_index);
    const std::string cause = in_quotes(error.msg);
    builder.place_of(line_index)
        .refuse(fmt::format("invalid YAML ({}) near {}; {}", cause.substr(1, cause.size() - 2),
                            in_quotes(line), advice(error.msg, line)));
  }
  return builder.take_document();
}

}  // namespace coppice
