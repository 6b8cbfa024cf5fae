// Streams rows through threads in rounds, so that memory is bounded and the ranks stay in step.
#pragma once

#include <functional>
#include <span>

#include "base/stop_token.h"
#include "comm/comm.h"
#include "io/source/row_source.h"

namespace coppice {

// Some rows of a task. One lane takes all of a task's rows, in order, and one thread at a time has a lane.
struct LaneRows {
  size_t task = 0;
  RowRange rows;
  int lane = 0;  // below Rounds::threads
};

struct Rounds {
  Comm& comm;
  int threads = 1;
  std::function<void(double fraction)> progress;
  const StopToken* stop = nullptr;

  // Collective. `tasks` are this rank's, and none is empty. In a round each lane gets about `lane_rows` rows,
  // never more at once, and then the main thread calls `after_round`, which may communicate. Throws
  // InputError, also for a failed write, or Stopped on all ranks.
  void run(
      std::span<const RowRange> tasks, int64_t lane_rows, const std::function<void(const LaneRows&)>& work,
      const std::function<void()>& after_round = [] {}) const;
};

inline constexpr std::string_view before_output_was_whole = "before the output was whole, so there is none";

// Like Comm::agree, and the ranks agree on a std::system_error too.
void agree_on_writing(Comm& comm, const std::function<void()>& work);

}  // namespace coppice
