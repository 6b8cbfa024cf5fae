#include "base/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/unfinished_files.h"

namespace coppice {

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  constexpr mode_t left_to_umask = 0666;
  // The name does not grow with the file's, which may already be as long as a name can be.
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_path_ = path_.parent_path() / fmt::format("coppice-{}-{}.partial", getpid(), attempt);
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, left_to_umask);
    if (descriptor_ < 0 && errno != EEXIST) fail();
  }
  note_unfinished(temporary_path_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  forget_unfinished(temporary_path_);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0) fail();
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0) fail();
  forget_unfinished(std::exchange(temporary_path_, {}));
}

void AtomicFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_.string());
}

void write_atomically(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

void remove_partial_files(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    int length = 0;
    const std::string name = entry.path().filename();
    std::sscanf(name.c_str(), "coppice-%*u-%*u.partial%n", &length);
    if (std::cmp_equal(length, name.size())) unlink(entry.path().c_str());
  }
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace coppice
