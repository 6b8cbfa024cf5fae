#include "fit/work_queue.h"

#include <algorithm>

namespace coppice {

bool must_stop(Comm& comm, const StopToken& stop, WorkQueue* queue, std::span<int64_t> riders) {
  enum Flag : size_t { seen, decided, progress, flag_count };
  std::vector<int64_t> flags(flag_count);
  flags[seen] = static_cast<int64_t>(stop.cause());
  if (queue != nullptr) {
    flags[decided] = static_cast<int64_t>(queue->stop());
    flags[progress] = queue->has_progress() ? 1 : 0;
  }
  flags.insert(flags.end(), riders.begin(), riders.end());
  comm.max(flags);
  std::ranges::copy(std::span(flags).subspan(flag_count), riders.begin());

  const bool counts = flags[progress] != 0 || static_cast<StopCause>(flags[seen]) > StopCause::slurm_end;
  const auto cause = static_cast<StopCause>(std::max(flags[decided], counts ? flags[seen] : 0));
  if (queue != nullptr) queue->raise(cause);
  return cause != StopCause::none;
}

}  // namespace coppice
