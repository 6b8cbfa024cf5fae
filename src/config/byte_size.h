// Sizes with units, such as 8GiB.
#pragma once

#include <cstdint>
#include <string>

#include "config/field.h"

namespace coppice {

// Throws InputError.
std::int64_t read_byte_size(const Field& field);

// Text that reads back as the same size.
std::string exact_size_text(std::int64_t bytes);

}  // namespace coppice
