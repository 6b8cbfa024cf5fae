// Times as ISO 8601 text, exactly and both ways.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/measure.h"

namespace coppice {

// Such as 2024-03-01, 2024-03-01 12:30:00.250, 12:30:00 or P2DT3H0M0S, with all the digits of the unit.
std::string time_text(std::int64_t ticks, Measure measure);

// Reads what time_text writes for this quantity, and a duration also as pandas has it: 2 days 03:00:00.
// None if it is neither, or if the unit cannot hold it.
std::optional<std::int64_t> parse_ticks(const std::string& text, Measure measure);

}  // namespace coppice
