// One job's hold on an output folder.
#pragma once

#include <filesystem>
#include <vector>

namespace coppice {

// Makes the folder, with a private one inside, and locks it against other jobs. On leaving, it removes every
// folder that it made and that is still empty, so a job that wrote nothing leaves nothing.
class FolderClaim {
 public:
  explicit FolderClaim(const std::filesystem::path& folder);  // throws InputError
  FolderClaim(const FolderClaim&) = delete;
  FolderClaim& operator=(const FolderClaim&) = delete;
  ~FolderClaim() { release(); }

  const std::filesystem::path& private_folder() const { return private_; }

  // Starts empty, and goes with whatever is left in it.
  std::filesystem::path staging_folder() const { return private_ / "new"; }

 private:
  void make_folder(const std::filesystem::path& folder);
  bool try_to_lock();
  void release() noexcept;

  std::filesystem::path private_;
  std::vector<std::filesystem::path> made_;  // outermost first
  int lock_ = -1;
};

}  // namespace coppice
