// Why a job should save and stop: a signal, run.time_limit, or the end of the Slurm job.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/log.h"
#include "base/stopwatch.h"
#include "comm/comm.h"

namespace coppice {

enum class StopCause : std::uint8_t { none, slurm_end, time_limit, usr1, term, interrupt };

// Collective. From now on, signals ask for a stop and no longer end the process.
void watch_for_stop(Comm& comm, std::optional<double> time_limit_seconds, const Stopwatch& since_start,
                    Log& log);

// This process's own reason, if any. Cheap, and any thread may ask. Ranks agree by taking the largest.
StopCause stop_cause();

std::string stop_text(StopCause cause);  // such as "the time limit"

// Thrown by all ranks together, once all have saved. The program prints it once and exits 75.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace coppice
