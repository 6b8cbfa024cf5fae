// Dates and times as days since 1970. One without a time zone is taken as UTC.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/input_record.h"

namespace coppice {

// What a text means in each order. A spelling that shows its own order means the same in all.
using DateReadings = std::array<std::optional<double>, date_order_count>;

DateReadings parse_date(std::string_view text);

// `format` is as for strptime, with %f for the fraction of a second.
std::optional<double> parse_date(std::string_view text, std::string_view format);

// Of a text that parse_date reads: it has no date.
bool is_time_of_day(std::string_view text);
bool is_format_of_times(std::string_view format);

// The first directive of `format` that parse_date does not know, or nothing.
std::string unknown_date_directive(std::string_view format);

}  // namespace coppice
