// How the first rank of a team gets fits from rank 0 and reports on them. The team's other ranks have none.
#pragma once

#include <atomic>
#include <optional>

#include "base/stop_token.h"
#include "fit/orders.h"

namespace coppice {

struct Upcoming {
  size_t search = 0;
  int64_t fits = 0;  // about how many of that search are left for this team
};

// Any thread may call, but for `serve`. A worker is the whole team, or a group of threads with fits of its
// own.
class WorkQueue {
 public:
  WorkQueue() = default;
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  virtual ~WorkQueue() = default;

  // The main thread calls it between rounds and while it waits. Messages move only then.
  virtual void serve() = 0;

  // The worker will want so many fits in about so many seconds. Zero fits takes that back. The wishes of
  // workers add up, and a fit that was sent is never returned.
  virtual void expect(int worker, int fits, double seconds) = 0;
  virtual std::optional<Upcoming> upcoming() = 0;  // none: nothing to take just now
  virtual Orders take(int worker, size_t search, int most) = 0;
  virtual bool is_over() = 0;  // nothing more will come

  void report(FitReport report) {
    if (report.trees > 0) has_progress_ = true;
    deliver(std::move(report));
  }

  bool has_progress() const { return has_progress_; }
  StopCause stop() const { return stop_; }
  void raise(StopCause cause) {
    if (cause > stop_) stop_ = cause;
  }

 private:
  virtual void deliver(FitReport report) = 0;

  std::atomic<bool> has_progress_ = false;
  std::atomic<StopCause> stop_ = StopCause::none;
};

// Collective over a worker's ranks, in one small reduction. Says whether it must save and stop, and makes
// each of `riders` the largest that a rank has. A time limit counts only once a tree has been grown, so that
// every run gets somewhere.
bool must_stop(Comm& comm, const StopToken& stop, WorkQueue* queue, std::span<int64_t> riders = {});

}  // namespace coppice
