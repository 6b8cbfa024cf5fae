// The one file that a command writes at --output. For one rank.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "base/atomic_file.h"

namespace coppice {

// Throws InputError if it cannot be written, is not a plain file, or is one of the command's `inputs` under
// any name. A link stays a link.
std::unique_ptr<AtomicFile> open_output_file(const std::string& given,
                                             std::span<const std::filesystem::path> inputs);

}  // namespace coppice
