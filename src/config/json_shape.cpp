#include "config/json_shape.h"

#include <nlohmann/json.hpp>

namespace coppice::json_shape {
namespace {

using Json = nlohmann::ordered_json;

std::string bounded(std::string_view type, const Range& range) {
  Json shape = {{"type", type}};
  if (range.low > -Range::unbounded) shape[range.includes_low ? "minimum" : "exclusiveMinimum"] = range.low;
  if (range.high < Range::unbounded) shape[range.includes_high ? "maximum" : "exclusiveMaximum"] = range.high;
  return shape.dump();
}

}  // namespace

std::string number(const Range& range) { return bounded("number", range); }
std::string whole(const Range& range) { return bounded("integer", range); }
std::string one_of(std::span<const std::string_view> names) {
  return Json{{"enum", Names(names.begin(), names.end())}}.dump();
}
std::string suggesting(std::span<const std::string_view> names) { return either(one_of(names), any_scalar); }

std::string either(std::string_view first, std::string_view second) {
  return Json{{"anyOf", {Json::parse(first), Json::parse(second)}}}.dump();
}

std::string one_or_list(std::string_view item) {
  return either(item, Json{{"type", "array"}, {"items", Json::parse(item)}}.dump());
}
std::string map_of(std::string_view value) {
  return Json{{"type", "object"}, {"additionalProperties", Json::parse(value)}}.dump();
}

}  // namespace coppice::json_shape
