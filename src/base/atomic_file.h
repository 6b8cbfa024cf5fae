// A file that appears under its name whole, or not at all.
#pragma once

#include <filesystem>
#include <string_view>

namespace coppice {

// Writes under a temporary name beside `path`, which it removes unless `commit` is reached. Every call throws
// std::system_error, naming `path`, if the system refuses.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);  // not buffered

  // For a library that opens the file by name. It must close it before `commit`.
  const std::filesystem::path& temporary_path() const { return temporary_path_; }

  // Syncs the contents to the disk, then replaces whatever has the name.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_path_;  // empty once committed
  int descriptor_ = -1;
};

void write_atomically(const std::filesystem::path& path, std::string_view contents);

// Removes what killed processes left of their atomic files. No live one may be writing in `folder`.
void remove_partial_files(const std::filesystem::path& folder);

// Makes the renames in `folder` so far outlast a power cut, where its file system offers that.
void sync_folder(const std::filesystem::path& folder);

}  // namespace coppice
