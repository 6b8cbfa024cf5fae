#include "output/folder/folder_claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <random>
#include <ranges>
#include <sstream>
#include <thread>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "comm/launcher.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view claim_prefix = "claim ";
constexpr std::string_view staging_prefix = "new";
constexpr std::chrono::minutes surely_stale(10);  // far more than clocks differ in a working cluster

[[noreturn]] void throw_errno(const fs::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw fs::filesystem_error("", path, cause);
}

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// In clock ticks since the boot; it tells a process from a later one with the same id. 0 for one that has
// ended, and none if Linux does not say.
std::optional<uint64_t> start_time(pid_t process) {
  const std::string stat = first_line(fmt::format("/proc/{}/stat", process));
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string state;
  std::string skipped;
  uint64_t ticks = 0;
  fields >> state;
  for (int field = 4; field < 22; ++field) fields >> skipped;
  if (!(fields >> ticks)) return std::nullopt;
  return state == "Z" ? 0 : ticks;
}

struct Holder {
  std::string host;
  uint64_t machine = 0;  // the same where process ids mean the same
  pid_t process = 0;
  uint64_t started = 0;
  uint64_t folder = 0;  // its inode: a claim that was copied with its folder holds nothing

  static Holder this_process(const fs::path& private_folder) {
    std::error_code ignored;
    const std::string where = host_name() + first_line("/proc/sys/kernel/random/boot_id") +
                              fs::read_symlink("/proc/self/ns/pid", ignored).string();
    struct stat status{};
    if (stat(private_folder.c_str(), &status) != 0) throw_errno(private_folder);
    return {host_name(), XXH3_64bits(where.data(), where.size()), getpid(), start_time(getpid()).value_or(0),
            status.st_ino};
  }

  static Holder of_claim(const fs::path& claim) {
    Holder holder;
    std::istringstream(claim.filename().string().substr(claim_prefix.size())) >> holder.host >>
        holder.machine >> holder.process >> holder.started >> holder.folder;
    return holder;
  }

  std::string claim_name() const {
    return fmt::format("{}{} {} {} {} {}", claim_prefix, host, machine, process, started, folder);
  }

  // For a process on this machine.
  bool has_ended() const {
    return (kill(process, 0) != 0 && errno == ESRCH) || start_time(process).value_or(started) != started;
  }
};

std::vector<fs::path> entries_starting(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(prefix)) found.push_back(entry.path());
  }
  return found;
}

}  // namespace

FolderClaim::FolderClaim(const fs::path& folder, ClaimLease lease)
    : folder_(folder), private_(folder / ".coppice"), lease_(lease) {
  try {
    make_folder(folder);
    if (access(folder.c_str(), W_OK) != 0) throw_errno(folder);
    take();
    renewer_.emplace(lease_.renewal, [this] { renew(); });
    // Of jobs that were killed.
    for (const fs::path& staging : entries_starting(private_, staging_prefix)) fs::remove_all(staging);
    remove_partial_files(private_);
    // A job that has lost its claim must not write among the next one's files.
    staging_ = private_ / fmt::format("{}-{:08x}", staging_prefix, std::random_device()());
    fs::create_directory(staging_);
  } catch (const fs::filesystem_error& error) {
    release();
    const std::string where = error.path1() == folder ? "" : in_quotes(error.path1().string()) + ": ";
    throw InputError("cannot write to the output folder {} on {}: {}{}; choose another with --output",
                     in_quotes(folder.string()), host_name(), where, error.code().message());
  }
}

void FolderClaim::make_folder(const fs::path& folder) {
  if (folder.empty() || fs::is_directory(folder)) return;
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw fs::filesystem_error("", folder, make_error_code(std::errc::not_a_directory));
  }
  make_folder(folder.parent_path());
  if (fs::create_directory(folder)) made_.push_back(folder);
}

// Each job makes its claim and then looks for others, so of two at once at least one sees the other, and
// withdraws.
void FolderClaim::take() {
  make_folder(private_);
  const fs::path mine = private_ / Holder::this_process(private_).claim_name();
  for (std::random_device chance;; std::this_thread::sleep_for(std::chrono::milliseconds(chance() % 100))) {
    for (const fs::path& claim : entries_starting(private_, claim_prefix)) {
      wait_for_death(claim);
      fs::remove(claim);
    }
    const int descriptor = open(mine.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) throw_errno(mine);
    close(descriptor);
    if (entries_starting(private_, claim_prefix) == std::vector{mine}) break;
    fs::remove(mine);
  }
  file_ = mine;
  renew();
}

void FolderClaim::wait_for_death(const fs::path& claim) const {
  const Holder holder = Holder::of_claim(claim);
  const Holder self = Holder::this_process(private_);
  const auto refuse = [&] {
    throw InputError(
        "the output folder {} is in use by another job (process {} on {}); wait for it, or choose another "
        "--output",
        in_quotes(folder_.string()), holder.process, holder.host);
  };
  if (holder.machine == self.machine) {
    if (holder.has_ended()) return;
    if (holder.folder == self.folder) refuse();
  }
  const std::string seen = first_line(claim);
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(claim, gone);
  if (gone || fs::file_time_type::clock::now() - written > surely_stale) return;
  for (const Stopwatch watch; watch.seconds() < lease_.seconds;) {
    std::this_thread::sleep_for(lease_.renewal / 4);
    const std::string now = first_line(claim);
    if (!fs::exists(claim)) return;
    if (now != seen) refuse();
  }
}

// Opened anew each time, as NFS shows a write to other hosts only once the file is closed. A full disk is
// left for the job's real writes to report.
void FolderClaim::renew() noexcept {
  const double now = clock_.seconds();
  const int descriptor = open(file_.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) {
    if (errno == ENOENT) is_lost_ = true;
    return;
  }
  const std::string text = fmt::format("{:20.6f}\n", now);
  const bool written = pwrite(descriptor, text.data(), text.size(), 0) > 0;
  if (close(descriptor) == 0 && written) renewed_at_ = now;
}

void FolderClaim::check() {
  // The process may have been suspended, with the renewing thread still to wake.
  if (clock_.seconds() - renewed_at_ > lease_.seconds / 10) renew();
  if (!is_lost_) return;
  throw std::runtime_error(fmt::format(
      "this job no longer holds the output folder {}: it was removed, or another job took it over while this "
      "one stood still",
      in_quotes(folder_.string())));
}

void FolderClaim::release() noexcept {
  renewer_.reset();
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
  if (!file_.empty()) fs::remove(file_, ignored);
  for (const fs::path& folder : made_ | std::views::reverse) rmdir(folder.c_str());
}

}  // namespace coppice
