#include "io/sql/scratch_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <vector>

namespace coppice {
namespace {

namespace fs = std::filesystem;

// The dot keeps it out of an input folder's files.
constexpr const char* folder_prefix = ".coppice-sql-";
constexpr const char* owner_name = "owner";
constexpr std::string_view owner_mark = "coppice-scratch";
constexpr std::array own_names = {"input-[0-9]*.parquet", "*result-[0-9]*.parquet", "script-[0-9]*.sql",
                                  "messages-[0-9]*.txt",  "columns-[0-9]*.txt",     "coppice-*.partial",
                                  "spill-[0-9]*",         "duckdb_temp_*",          "opened-[0-9]*.txt"};

// What a folder's owner file says. Its process holds a lock on it.
struct Owner {
  std::string host;
  pid_t process = 0;
  int made_levels = 0;
};

std::string this_host() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure), end; !failure && at != end; at.increment(failure)) {
    entries.push_back(at->path());
  }
  return entries;
}

std::optional<Owner> owner_of(const fs::path& folder) {
  std::error_code ignored;
  if (!folder.filename().string().starts_with(folder_prefix) || fs::is_symlink(folder, ignored)) return {};
  std::string mark;
  Owner owner;
  std::ifstream file(folder / owner_name);
  file >> mark >> owner.host >> owner.process >> owner.made_levels;
  return file && mark == owner_mark ? std::optional(owner) : std::nullopt;
}

bool is_dead(const fs::path& folder, const Owner& owner) {
  const int descriptor = open((folder / owner_name).c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return false;
  const int refusal = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
  close(descriptor);
  if (refusal == EWOULDBLOCK) return false;
  if (owner.host == this_host()) return refusal == 0 || (kill(owner.process, 0) != 0 && errno == ESRCH);
  // On some cluster file systems a lock shows only on its own host.
  std::error_code failure;
  const fs::file_time_type changed = fs::last_write_time(folder, failure);
  return !failure && fs::file_time_type::clock::now() - changed > std::chrono::days(2);
}

void remove_own_files(const fs::path& folder) {
  for (const fs::path& entry : entries_of(folder)) {
    const auto matches = [&](const char* name) { return fnmatch(name, entry.filename().c_str(), 0) == 0; };
    if (std::ranges::none_of(own_names, matches)) continue;
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(entry, ignored))) remove_own_files(entry);
    fs::remove(entry, ignored);
  }
}

}  // namespace

int ScratchFolder::levels_to_make(const fs::path& root) {
  int levels = 0;
  std::error_code ignored;
  for (fs::path at = root; at.has_relative_path() && !fs::exists(at, ignored); at = at.parent_path())
    ++levels;
  for (const fs::path& entry : entries_of(root)) {
    if (const auto owner = owner_of(entry)) levels = std::max(levels, owner->made_levels);
  }
  return levels;
}

ScratchFolder::ScratchFolder(const fs::path& root, int made_levels) : root_(root), made_levels_(made_levels) {
  for (const fs::path& entry : entries_of(root)) {
    const std::optional<Owner> owner = owner_of(entry);
    if (!owner || !is_dead(entry, *owner)) continue;
    remove_own_files(entry);
    unlink((entry / owner_name).c_str());
    rmdir(entry.c_str());
  }
  try {
    make_own_folder();
  } catch (const std::system_error&) {
    release();
    throw;
  }
}

void ScratchFolder::make_own_folder() {
  std::random_device random;
  const fs::path path = root_ / fmt::format("{}{:08x}{:08x}", folder_prefix, random(), random());
  // Another run may remove the empty root just now.
  if (std::error_code failure; !fs::create_directories(path, failure)) fs::create_directories(path);
  path_ = path;
  lock_ = open((path_ / owner_name).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock_ < 0) throw std::system_error(errno, std::generic_category());
  flock(lock_, LOCK_EX);  // is_dead copes with a file system that has no locks
  const std::string text = fmt::format("{} {} {} {}\n", owner_mark, this_host(), getpid(), made_levels_);
  if (write(lock_, text.data(), text.size()) < 0) throw std::system_error(errno, std::generic_category());
}

void ScratchFolder::release() noexcept {
  if (!path_.empty()) {
    remove_own_files(path_);
    if (lock_ >= 0) close(lock_);  // first, or NFS would keep the file under another name
    unlink((path_ / owner_name).c_str());
    rmdir(path_.c_str());
  }
  fs::path parent = root_;
  for (int level = 0; level < made_levels_; ++level, parent = parent.parent_path()) rmdir(parent.c_str());
}

}  // namespace coppice
