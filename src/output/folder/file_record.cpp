#include "output/folder/file_record.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "base/atomic_file.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> state_names = {"finished", "unfinished", "moving"};

// When in doubt results count as finished, and so are kept.
FileRecord::Results state_named(std::string_view name) {
  const auto* found = std::ranges::find(state_names, name);
  return static_cast<FileRecord::Results>(found == state_names.end() ? 0 : found - state_names.begin());
}

bool stays_inside(const fs::path& name) {
  return name.is_relative() && std::ranges::none_of(name, [](const fs::path& part) { return part == ".."; });
}

}  // namespace

bool FileRecord::knows(const fs::path& folder, const std::string& name) const {
  const auto known = fingerprints.find(name);
  return known != fingerprints.end() && known->second.contains(fingerprint_of(folder / name).value_or(""));
}

std::optional<std::string> fingerprint_of(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(file, error))) return std::nullopt;
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> piece(1 << 18);
  XXH64_hash_t hash = 0;
  int64_t size = 0;
  while (stream) {
    stream.read(piece.data(), std::ssize(piece));
    hash = XXH3_64bits_withSeed(piece.data(), stream.gcount(), hash);
    size += stream.gcount();
  }
  if (!stream.eof()) return std::nullopt;
  return fmt::format("{}:{:016x}", size, hash);
}

// Each line is a word and a value: "current" or "previous" and a state, "directory" and a path, or a
// fingerprint and a name.
FileRecord read_record(const fs::path& path) {
  FileRecord record;
  std::ifstream stream(path);
  for (std::string word, value; std::getline(stream, word, ' ') && std::getline(stream, value);) {
    if (word == "current") {
      record.current = state_named(value);
    } else if (word == "previous") {
      record.previous = state_named(value);
    } else if (word == "directory") {
      record.directory = value;
    } else if (!word.empty() && stays_inside(value)) {
      record.fingerprints[value].insert(word);
    }
  }
  return record;
}

void write_record(const fs::path& path, const FileRecord& record) {
  std::string text =
      fmt::format("current {}\nprevious {}\n", state_names.at(static_cast<size_t>(record.current)),
                  state_names.at(static_cast<size_t>(record.previous)));
  if (record.directory.find('\n') == std::string::npos)
    text += fmt::format("directory {}\n", record.directory);
  for (const auto& [name, fingerprints] : record.fingerprints) {
    for (const std::string& fingerprint : fingerprints) text += fmt::format("{} {}\n", fingerprint, name);
  }
  write_atomically(path, text);
  sync_folder(path.parent_path());
}

}  // namespace coppice
