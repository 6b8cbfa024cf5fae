// Finds how a text file is packed and encoded.
#pragma once

#include "io/text/line_reader.h"
#include "io/text/text_settings.h"

namespace coppice {

// The answer holds for the lines that start before `limit`. Throws InputError if the file is no text, and
// says what it is instead.
TextFile inspect_text_file(const FoundFile& found, const TextSettings& settings,
                           std::int64_t limit = end_of_text);

}  // namespace coppice
