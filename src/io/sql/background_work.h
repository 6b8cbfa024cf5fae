// Long work on threads, while the ranks stay in touch.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "io/source/file_table.h"

namespace coppice {

struct BackgroundTask {
  size_t item = 0;
  int64_t weight = 1;  // for progress
};

// It should throw Cancelled soon after the flag is set.
using BackgroundWork = std::function<void(size_t item, const std::atomic<bool>& cancelled)>;

// Collective. Does this rank's tasks in order, `threads` at a time. The ranks talk several times a second, so
// none waits long enough to time out, and a failure or a stop on one cancels the work of all. Throws
// InputError or Stopped on all ranks.
void work_in_background(const Reading& reading, int threads, std::span<const BackgroundTask> tasks,
                        const BackgroundWork& work, const std::function<void(double fraction)>& progress);

}  // namespace coppice
