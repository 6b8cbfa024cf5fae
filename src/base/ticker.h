// A chore that a thread of its own repeats for as long as the object lives.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace coppice {

class Ticker {
 public:
  // The first call comes after one period. `chore` must not throw.
  Ticker(std::chrono::milliseconds period, std::function<void()> chore)
      : thread_([period, chore = std::move(chore)](const std::stop_token& end) {
          std::mutex mutex;
          std::condition_variable_any wake;
          std::unique_lock lock(mutex);
          while (!wake.wait_for(lock, end, period, [&] { return end.stop_requested(); })) chore();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace coppice
