// The files that this process is still writing, so that they go even if it ends without unwinding.
#pragma once

#include <filesystem>

namespace coppice {

// Any thread may call these.
void note_unfinished(const std::filesystem::path& path);
void forget_unfinished(const std::filesystem::path& path);

// Safe in a signal handler.
void remove_unfinished_files() noexcept;

}  // namespace coppice
