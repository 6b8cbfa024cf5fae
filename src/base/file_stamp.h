// Tells whether two paths lead to one file, even if they are on different hosts.
#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace coppice {

// It has no device number, which differs between the hosts that share a disk.
struct FileStamp {
  std::int64_t bytes = 0;
  std::int64_t inode = 0;
  std::int64_t changed_seconds = 0;
  std::int64_t changed_nanoseconds = 0;

  auto operator<=>(const FileStamp&) const = default;
};

// Follows links. None if there is no such file, and errno then says why.
inline std::optional<FileStamp> stamp_of_file(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStamp{status.st_size, static_cast<std::int64_t>(status.st_ino), status.st_ctim.tv_sec,
                   status.st_ctim.tv_nsec};
}

}  // namespace coppice
