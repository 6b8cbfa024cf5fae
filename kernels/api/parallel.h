// The one way that host code uses threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "kernels/api/portable.h"

namespace coppice {

// Calls work(item, worker) for each item below `items`, handing them out in order as threads come free.
// `worker` is below `threads`. The first exception stops the handing out, and is rethrown.
template <class Work>
void parallel_for(int threads, int64_t items, const Work& work) {
  if (threads <= 1 || items <= 1) {
    for (int64_t item = 0; item < items; ++item) work(item, 0);
    return;
  }
  std::atomic<int64_t> next_item = 0;
  std::atomic<int> next_worker = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const int worker = next_worker++;
    try {
      for (int64_t item = next_item++; item < items && !failed; item = next_item++) work(item, worker);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// Calls work(begin, end, worker) for blocks of at most `block` that cover [0, size).
template <class Work>
void parallel_blocks(int threads, int64_t size, int64_t block, const Work& work) {
  parallel_for(threads, divide_up(size, block), [&](int64_t index, int worker) {
    work(index * block, std::min(size, (index + 1) * block), worker);
  });
}

}  // namespace coppice
