// Long work on threads, while the ranks stay in touch.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "comm/comm.h"

namespace coppice {

struct CrewTask {
  size_t item = 0;
  int64_t weight = 1;  // for progress
};

// It should throw Cancelled soon after the flag is set.
using CrewWork = std::function<void(size_t item, const std::atomic<bool>& cancelled)>;

// Collective. Does this rank's tasks in order, `threads` at a time. The ranks talk several times a second, so
// none waits long enough to time out, and a failure or a stop on one cancels the work of all. Throws
// InputError or Stopped on all ranks.
void work_as_crew(Comm& comm, int threads, std::span<const CrewTask> tasks, const CrewWork& work,
                  const std::function<void(double fraction)>& progress);

}  // namespace coppice
