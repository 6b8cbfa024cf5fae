// The file that gives a checkpoint's format, and what its values depend on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace coppice {

inline constexpr std::uint32_t checkpoint_format = 1;

// In every format, the first frame has the key "format", the seed 0, and the number as text.
std::vector<std::byte> identity_file_bytes(const Identity& identity,
                                           std::uint32_t format = checkpoint_format);

// It follows those bytes, and shows that the writer was later than version 0.1.0.
void add_revision_mark(std::vector<std::byte>& bytes);

enum class SavedIdentity : std::uint8_t { same, damaged, outdated };

// Throws InputError if `saved` is whole, and of a newer format or another job.
SavedIdentity check_identity_file(std::span<const std::byte> saved, const Identity& identity,
                                  const std::filesystem::path& folder);

}  // namespace coppice
