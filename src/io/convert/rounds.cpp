#include "io/convert/rounds.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "io/source/file_table.h"
#include "kernels/api/parallel.h"

namespace coppice {

void agree_on_writing(Comm& comm, const std::function<void()>& work) {
  comm.agree([&] {
    try {
      work();
    } catch (const std::system_error& error) {
      throw InputError("{}; choose an --output with room, in a folder that you may write to", error.what());
    }
  });
}

void Rounds::run(std::span<const RowRange> tasks, int64_t lane_rows,
                 const std::function<void(const LaneRows&)>& work,
                 const std::function<void()>& after_round) const {
  int64_t own_rows = 0;
  for (const RowRange task : tasks) own_rows += task.size();
  const int64_t total_rows = comm.sum(own_rows);

  std::vector<LaneRows> left(threads);  // of each lane's task
  std::atomic<size_t> next_task = 0;
  std::atomic<int64_t> own_rows_done = 0;
  const auto advance = [&](int64_t lane, int /*worker*/) {
    LaneRows& rest = left[lane];
    for (int64_t taken = 0; taken < lane_rows;) {
      if (rest.rows.size() == 0) {
        const size_t task = next_task++;
        if (task >= tasks.size()) return;
        rest = {task, tasks[task], static_cast<int>(lane)};
      }
      const RowRange rows{rest.rows.begin, std::min(rest.rows.end, rest.rows.begin + lane_rows)};
      work({rest.task, rows, rest.lane});
      rest.rows.begin = rows.end;
      taken += rows.size();
      own_rows_done += rows.size();
    }
  };
  for (int64_t rows_done = 0; rows_done < total_rows;) {
    agree_on_writing(comm, [&] { parallel_for(threads, threads, advance); });
    after_round();
    end_if_stopped(comm, stop != nullptr ? stop->cause() : StopCause::none, before_output_was_whole);
    rows_done = comm.sum(own_rows_done.load());
    progress(static_cast<double>(rows_done) / static_cast<double>(total_rows));
  }
}

}  // namespace coppice
