// From the bytes of a job file to the text that the YAML parser sees.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/value.h"

namespace coppice {

inline constexpr std::size_t max_job_bytes = std::size_t{1} << 20U;

// UTF-8 without a byte order mark, with a line feed after each line. Throws InputError if it is too long or
// is not text.
std::string decode_job_text(std::string_view bytes, const Place& source);

}  // namespace coppice
