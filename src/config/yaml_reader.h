// Parses YAML into a Value, within the limits on size and depth.
#pragma once

#include <string_view>

#include "config/value.h"

namespace coppice {

// One document, with aliases and merge keys expanded; null if there is none. `start` is the place of the
// first line. Throws InputError.
Value read_yaml(std::string_view bytes, const Place& start);

}  // namespace coppice
