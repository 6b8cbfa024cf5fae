// One rank's own folder under run.scratch.
#pragma once

#include <filesystem>

namespace coppice {

// It goes when this does, with those of its parents that were made for it. Only files with the names that
// the SQL step gives are ever removed, so anything else keeps its folder alive.
class ScratchFolder {
 public:
  // How many of the last parts of `root` are not there, or were made for an earlier scratch folder. Ranks
  // that may share a root all ask before any of them makes a folder.
  static int levels_to_make(const std::filesystem::path& root);

  // Also removes what dead runs left in `root`. Throws std::system_error.
  ScratchFolder(const std::filesystem::path& root, int made_levels);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { release(); }

  const std::filesystem::path& path() const { return path_; }

 private:
  void make_own_folder();
  void release() noexcept;

  std::filesystem::path root_;
  std::filesystem::path path_;
  int made_levels_;
  int lock_ = -1;
};

}  // namespace coppice
