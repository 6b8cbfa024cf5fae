// The queue of a team other than rank 0's. It asks for fits ahead of time, because rank 0 reads its messages
// only between its own rounds.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "fit/work_queue.h"
#include "scheduler/messages.h"

namespace coppice {

class RemoteQueue final : public WorkQueue {
 public:
  RemoteQueue(Comm& world, int team_ranks, const Job& job)
      : world_(world), line_(0, team_ranks, job.run.collective_timeout_seconds) {}

  // Once the team has stopped working. Sends what is left, and returns when rank 0 has written its last.
  void sign_off();

  void serve() override;
  void expect(int worker, int fits, double seconds) override;
  std::optional<Upcoming> upcoming() override;
  Orders take(int worker, size_t search, int most) override;
  bool is_over() override;

 private:
  void deliver(FitReport report) override;
  void read_messages();
  void write(bool is_last);

  Comm& world_;
  Heartbeat line_;
  StopCause stop_told_ = StopCause::none;
  bool awaits_answer_ = false;

  std::mutex mutex_;  // for the rest
  std::deque<Orders> batches_;
  std::map<int, int> wanted_;  // by worker: the fits that it wants
  std::vector<FitReport> reports_;
  double lead_seconds_ = 0;
  bool is_dismissed_ = false;
};

}  // namespace coppice
