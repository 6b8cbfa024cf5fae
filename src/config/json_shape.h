// Pieces of JSON Schema, as text, with which the two tables say what a value looks like.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/field.h"

namespace coppice::json_shape {

inline constexpr const char* flag = R"({"type": "boolean"})";
inline constexpr const char* any_number = R"({"type": "number"})";
inline constexpr const char* any_scalar =
    R"({"type": ["string", "number", "boolean"]})";  // a column may be called 010

std::string number(const Range& range);
std::string whole(const Range& range);
std::string one_of(std::span<const std::string_view> names);
std::string suggesting(std::span<const std::string_view> names);  // other spellings are taken too
std::string either(std::string_view first, std::string_view second);
std::string one_or_list(std::string_view item);
std::string map_of(std::string_view value);

}  // namespace coppice::json_shape
