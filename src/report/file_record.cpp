#include "report/file_record.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <vector>

#include "base/atomic_file.h"

namespace coppice {

namespace fs = std::filesystem;

std::optional<std::string> record_entry(const fs::path& file) {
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
  return fmt::format("{} {} {:016x}", file.filename().string(), size, hash);
}

FileRecord read_record(const fs::path& path) {
  FileRecord record;
  std::ifstream stream(path);
  for (std::string line; std::getline(stream, line);) record.insert(line);
  return record;
}

void write_record(const fs::path& path, const FileRecord& record) {
  std::string text;
  for (const std::string& entry : record) text += entry + "\n";
  write_atomically(path, text);
  sync_folder(path.parent_path());
}

}  // namespace coppice
