// Rank 0's queue: it hands the next fits to whichever team asks, its own included, and enters their
// reports.
#pragma once

#include <mutex>

#include "fit/work_queue.h"
#include "scheduler/job_state.h"
#include "scheduler/messages.h"

namespace coppice {

class RootQueue final : public WorkQueue {
 public:
  RootQueue(Comm& world, int team_ranks, const Job& job, JobState& state);

  // The other teams are heard from `gather` until `dismiss`, which returns once they have all reported.
  void gather();
  void dismiss();

  // In the order that they are to go out, search by search. The earlier ones must be done.
  void assign(std::vector<FitTask> tasks, bool keeps_rounds);

  void serve() override;
  void expect(int /*worker*/, int /*fits*/, double /*seconds*/) override {}
  std::optional<Upcoming> upcoming() override;
  Orders take(int worker, size_t search, int most) override;
  bool is_over() override;

 private:
  struct Team {
    Heartbeat line;
    std::vector<int32_t> wanted;
    bool has_written = false;
    bool is_dismissed = false;
    bool has_left = false;
  };

  void deliver(FitReport report) override;
  void read_messages();
  void write_to(Team& team);
  int64_t left_in_search() const;
  Orders next_batch(int most);

  Comm& world_;
  int team_ranks_;
  double timeout_seconds_;
  JobState& state_;
  std::vector<Team> teams_;  // the others
  bool is_dismissing_ = false;
  Stopwatch since_served_;
  double longest_absence_ = 0;  // of late, between calls to `serve`

  std::mutex mutex_;  // for the rest
  std::vector<FitTask> tasks_;
  size_t next_ = 0;
  bool keeps_rounds_ = false;
  int64_t fits_out_ = 0;
};

}  // namespace coppice
