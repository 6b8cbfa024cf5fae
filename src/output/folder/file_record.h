// Which files in an output folder are coppice's own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace coppice {

// A file is known by its name, size and contents, so it stays coppice's when it is moved to previous/ or the
// folder is copied, and becomes the user's when it is edited or replaced.
struct FileRecord {
  enum class Results : std::uint8_t { finished, unfinished, moving };  // to previous/

  Results current = Results::unfinished;
  Results previous = Results::unfinished;
  std::string directory;                                      // where the job's relative paths started
  std::map<std::string, std::set<std::string>> fingerprints;  // by name, which may start with a subfolder

  bool knows(const std::filesystem::path& folder, const std::string& name) const;
};

// Of size and contents. None for anything but a readable, regular file.
std::optional<std::string> fingerprint_of(const std::filesystem::path& file);

// Empty if there is no such file.
FileRecord read_record(const std::filesystem::path& path);
void write_record(const std::filesystem::path& path, const FileRecord& record);

}  // namespace coppice
