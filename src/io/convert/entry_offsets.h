// Where each task's entries start in a sparse matrix that several ranks write.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "comm/bytes.h"
#include "io/source/row_source.h"

namespace coppice {

// Collective. Replaces each task's count of entries with that of all rows before it, and returns the total.
inline int64_t count_entries_before(Comm& comm, std::span<const RowRange> tasks, std::span<int64_t> entries) {
  struct Run {
    int64_t first_row = 0;
    int64_t entries = 0;
  };
  const auto starts_run = [&](size_t task) { return task == 0 || tasks[task].begin != tasks[task - 1].end; };
  std::vector<Run> own;
  for (size_t task = 0; task < tasks.size(); ++task) {
    if (starts_run(task)) own.push_back({tasks[task].begin});
    own.back().entries += entries[task];
  }
  std::vector<Run> all = all_gather_joined(comm, own);
  std::ranges::sort(all, {}, &Run::first_row);
  int64_t total = 0;
  for (Run& run : all) total += std::exchange(run.entries, total);

  int64_t before = 0;
  for (size_t task = 0; task < tasks.size(); ++task) {
    if (starts_run(task))
      before = std::ranges::lower_bound(all, tasks[task].begin, {}, &Run::first_row)->entries;
    before += std::exchange(entries[task], before);
  }
  return total;
}

}  // namespace coppice
