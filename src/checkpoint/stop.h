// Why a job should save and stop: a signal, run.time_limit, or the end of the Slurm job.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/log.h"
#include "base/stopwatch.h"
#include "comm/comm.h"

namespace coppice {

enum class StopCause : std::uint8_t { none, slurm_end, time_limit, usr1, term, interrupt };

inline constexpr int exit_stopped = 75;  // EX_TEMPFAIL: try again

// From now on USR1, TERM and INT ask for a stop; only a second INT ends the process. The program does this
// first, so that an early signal is not lost.
void hold_stop_signals();
// For a command that stops tidily, but without output. The signals are held too, and remove its unfinished
// files at once, because a launcher's kill may follow.
void hold_stop_signals_and_drop_output();
// For a command that has nothing to save: the signals end it again, one that was held included. No signal
// that can be caught leaves an unfinished file.
void release_stop_signals();

// Collective. Holds the signals, and starts the clocks of the time limit and of the Slurm job.
void watch_for_stop(Comm& comm, std::optional<double> time_limit_seconds, const Stopwatch& since_start,
                    Log& log);

// This process's own reason, if any. Cheap, and any thread may ask. Ranks agree by taking the largest.
StopCause stop_cause();

// For long work that every run must repeat. This leaves out the time limit, or no run would get past it.
StopCause urgent_stop_cause();
// After such work. If the time limit fell within it, the limit starts again, so that the run has time to
// train.
void renew_spent_time_limit();

std::string stop_text(StopCause cause);  // such as "the time limit"

// Covers long work that neither asks for `stop_cause` nor makes anything worth saving, such as reading the
// data. While it lives, a stop that has gone unanswered for a few seconds ends the job, with exit status 75.
// The time limit is left for later, so that each run makes some progress.
class NothingToSave {
 public:
  explicit NothingToSave(const Comm& world);
  NothingToSave(const NothingToSave&) = delete;
  NothingToSave& operator=(const NothingToSave&) = delete;
  ~NothingToSave();

 private:
  struct Watch;
  std::unique_ptr<Watch> watch_;
};

// Thrown by all ranks together, once all have saved. The program prints it once, after "stopped: ", and exits
// 75. If only some ranks throw it, they end the others a few seconds later.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace coppice
