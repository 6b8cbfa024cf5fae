// A job as a tree of values: overrides are applied to it and its keys are checked before any value is read.
#pragma once

#include <string>
#include <vector>

#include "config/value.h"

namespace coppice {

// `document` is a map. Each override is KEY=VALUE. Afterwards every key is in the key table, and every
// section is a map or null. Throws InputError.
Value overridden_and_checked(Value document, const std::vector<std::string>& overrides);

// The value at a dotted path. If it is absent, it is null and has the place of the nearest section.
Value value_at(const Value& document, std::string_view path);

}  // namespace coppice
