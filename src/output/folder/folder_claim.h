// One job's hold on an output folder.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "base/ticker.h"

namespace coppice {

// A claim is a file whose name says which process holds it, and whose contents that process keeps changing.
// It needs no file locks, which cluster file systems often lack, or keep for each host apart.
struct ClaimLease {
  std::chrono::milliseconds renewal{1000};
  double seconds = 20;  // after this long without a renewal, a holder on another host counts as dead
};

// Makes the folder, with a private one inside, and claims it against other jobs. On leaving, it removes every
// folder that it made and that is still empty, so a job that wrote nothing leaves nothing.
class FolderClaim {
 public:
  explicit FolderClaim(const std::filesystem::path& folder, ClaimLease lease = {});  // throws InputError
  FolderClaim(const FolderClaim&) = delete;
  FolderClaim& operator=(const FolderClaim&) = delete;
  ~FolderClaim() { release(); }

  const std::filesystem::path& private_folder() const { return private_; }

  // Starts empty, and goes with whatever is left in it.
  const std::filesystem::path& staging_folder() const { return staging_; }

  // Before each write: throws std::runtime_error if another job has taken the folder over. It is cheap, and
  // any thread may call it.
  void check();

 private:
  void make_folder(const std::filesystem::path& folder);
  void take();
  void wait_for_death(const std::filesystem::path& claim) const;  // throws InputError if its holder lives
  void renew() noexcept;
  void release() noexcept;

  std::filesystem::path folder_;
  std::filesystem::path private_;
  std::filesystem::path staging_;
  std::filesystem::path file_;  // empty until it is held
  ClaimLease lease_;
  std::vector<std::filesystem::path> made_;  // outermost first
  Stopwatch clock_;
  std::atomic<double> renewed_at_ = 0;
  std::atomic<bool> is_lost_ = false;
  std::optional<Ticker> renewer_;
};

}  // namespace coppice
