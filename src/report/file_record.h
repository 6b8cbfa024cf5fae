// Which files in an output folder are coppice's own.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace coppice {

// A file is known by its name, size and contents, so it stays coppice's when it is moved to previous/ or the
// folder is copied, and becomes the user's when it is edited or replaced.
using FileRecord = std::set<std::string>;

// None for anything but a readable, regular file.
std::optional<std::string> record_entry(const std::filesystem::path& file);

// Empty if there is no such file.
FileRecord read_record(const std::filesystem::path& path);
void write_record(const std::filesystem::path& path, const FileRecord& record);

}  // namespace coppice
