// What asks the program to save and stop: a signal, or the end of the Slurm job.
#pragma once

#include <functional>

#include "base/log.h"
#include "base/stop_token.h"
#include "base/ticker.h"
#include "comm/comm.h"

namespace coppice {

inline constexpr int exit_stopped = 75;  // EX_TEMPFAIL: try again

const StopToken& process_stop();

// From now on USR1, TERM and INT ask for a stop; only a second INT ends the process. The program does this
// first, so that an early signal is not lost.
void hold_stop_signals();

// For a command that has nothing to save: the signals end it again, one that was held included. No signal
// that can be caught leaves an unfinished file.
void release_stop_signals();

// Collective. Holds the signals, and starts the clock of the Slurm job.
void watch_for_stop(Comm& comm, const Log& log);

// Collective. For a command that stops tidily, but without output. While `work` runs, the signals remove its
// unfinished files at once, because a launcher's kill may follow.
void drop_output_on_stop(Comm& comm, const std::function<void()>& work);

// Covers work that makes nothing worth saving, such as reading the data. While it lives, a stop that has gone
// unanswered for a few seconds ends the job, with exit status 75.
class NothingToSave {
 public:
  explicit NothingToSave(const Comm& world);

 private:
  void look();

  double grace_seconds_;
  std::string place_;
  Stopwatch since_all_was_well_;
  Ticker ticker_{std::chrono::milliseconds(100), [this] { look(); }};
};

}  // namespace coppice
