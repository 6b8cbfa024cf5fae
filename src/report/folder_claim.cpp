#include "report/folder_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno(const fs::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw fs::filesystem_error("", path, cause);
}

}  // namespace

FolderClaim::FolderClaim(const fs::path& folder) : private_(folder / ".coppice") {
  try {
    make_folder(folder);
    if (access(folder.c_str(), W_OK) != 0) throw_errno(folder);
    if (!try_to_lock()) {
      throw InputError(
          "the output folder {} is in use by another job; wait for it, or choose another --output",
          in_quotes(folder.string()));
    }
    fs::remove_all(staging_folder());  // of a job that was killed
    fs::create_directory(staging_folder());
  } catch (const fs::filesystem_error& error) {
    release();
    const std::string where = error.path1() == folder ? "" : in_quotes(error.path1().string()) + ": ";
    throw InputError("cannot write to the output folder {}: {}{}; choose another with --output",
                     in_quotes(folder.string()), where, error.code().message());
  }
}

void FolderClaim::make_folder(const fs::path& folder) {
  if (folder.empty() || fs::is_directory(folder)) return;
  if (fs::exists(folder)) throw fs::filesystem_error("", folder, make_error_code(std::errc::not_a_directory));
  make_folder(folder.parent_path());
  if (fs::create_directory(folder)) made_.push_back(folder);
}

bool FolderClaim::try_to_lock() {
  const fs::path path = private_ / "lock";
  make_folder(private_);
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_errno(path);
  // Any other failure means a file system without locks, as Lustre can be, which is no reason to refuse a
  // job.
  const bool held = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // Its last holder may have removed the file since it was opened.
  struct stat status{};
  if (held || (fstat(descriptor, &status) == 0 && status.st_nlink == 0)) {
    close(descriptor);
    return false;
  }
  lock_ = descriptor;
  return true;
}

void FolderClaim::release() noexcept {
  if (lock_ >= 0) {
    std::error_code ignored;
    fs::remove_all(staging_folder(), ignored);
    fs::remove(private_ / "lock", ignored);
    close(lock_);
  }
  for (const fs::path& folder : made_ | std::views::reverse) rmdir(folder.c_str());
}

}  // namespace coppice
