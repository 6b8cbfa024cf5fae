// Sizes and durations with units, such as 8GiB and 15m.
#pragma once

#include <cstdint>
#include <string>

#include "config/field.h"

namespace coppice {

// Throws InputError.
std::int64_t read_byte_size(const Field& field);

// Text that reads back as the same size.
std::string exact_size_text(std::int64_t bytes);

// Throws InputError. Also takes 1h30m, and Slurm's 2:00:00 and 1-12:00:00.
double read_seconds(const Field& field);
std::string exact_duration_text(double seconds);

}  // namespace coppice
