// The one way that host code uses threads.
#pragma once

#include <algorithm>

#include "kernels/api/portable.h"

namespace coppice {

// Items that up to `threads` threads share. The calling thread is worker 0, and takes item 0.
struct Region {
  int threads = 1;
  int64_t items = 0;
  bool nests = false;  // whether an item's own regions get threads too
  const void* work = nullptr;
  void (*call)(const void* work, int64_t item, int worker) = nullptr;
};

// Returns when all items are done. The first exception stops the handing out, and is rethrown.
void run_region(const Region& region);

template <class Work>
void run_items(int threads, int64_t items, bool nests, const Work& work) {
  if (threads <= 1 || items <= 1) {
    for (int64_t item = 0; item < items; ++item) work(item, 0);
    return;
  }
  run_region({threads, items, nests, &work, [](const void* own, int64_t item, int worker) {
                (*static_cast<const Work*>(own))(item, worker);
              }});
}

// Calls work(item, worker) for each item below `items`, handing them out in order as threads come free.
// `worker` is below `threads`.
template <class Work>
void parallel_for(int threads, int64_t items, const Work& work) {
  run_items(threads, items, /*nests=*/false, work);
}

// Calls work(begin, end, worker) for blocks of at most `block` that cover [0, size).
template <class Work>
void parallel_blocks(int threads, int64_t size, int64_t block, const Work& work) {
  parallel_for(threads, divide_up(size, block), [&](int64_t index, int worker) {
    work(index * block, std::min(size, (index + 1) * block), worker);
  });
}

// Calls lead(group) for each group of threads, on the thread that leads it.
template <class Lead>
void parallel_groups(int groups, const Lead& lead) {
  run_items(groups, groups, /*nests=*/true, [&](int64_t group, int) { lead(static_cast<int>(group)); });
}

}  // namespace coppice
