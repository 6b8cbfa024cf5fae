#include "io/sql/background_work.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace coppice {
namespace {

class TaskThreads {
 public:
  struct State {
    int64_t busy_threads = 0;
    int64_t done_weight = 0;
    std::exception_ptr failure;
  };

  TaskThreads(std::span<const BackgroundTask> tasks, const BackgroundWork& work)
      : tasks_(tasks), work_(work) {}
  TaskThreads(const TaskThreads&) = delete;
  TaskThreads& operator=(const TaskThreads&) = delete;
  ~TaskThreads() { cancelled_ = true; }

  void add_thread() {
    const std::scoped_lock lock(mutex_);
    threads_.emplace_back([this] { take_tasks(); });
    ++state_.busy_threads;
  }

  // Returns early if there is nothing more to wait for.
  State wait_a_moment() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::milliseconds(100),
                      [&] { return state_.busy_threads == 0 || state_.failure; });
    return state_;
  }

 private:
  void take_tasks() {
    std::exception_ptr failure;
    try {
      for (size_t next = next_++; next < tasks_.size() && !cancelled_; next = next_++) {
        work_(tasks_[next].item, cancelled_);
        const std::scoped_lock lock(mutex_);
        state_.done_weight += tasks_[next].weight;
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    if (!state_.failure) state_.failure = failure;
    --state_.busy_threads;
    changed_.notify_all();
  }

  std::span<const BackgroundTask> tasks_;
  const BackgroundWork& work_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  std::vector<std::jthread> threads_;  // last, so that they are joined first
};

}  // namespace

void work_in_background(const Reading& reading, int threads, std::span<const BackgroundTask> tasks,
                        const BackgroundWork& work, const std::function<void(double)>& progress) {
  Comm& comm = reading.comm;
  int64_t own_weight = 0;
  for (const BackgroundTask& task : tasks) own_weight += task.weight;
  const auto total_weight = static_cast<double>(std::max<int64_t>(1, comm.sum(own_weight)));

  TaskThreads pool(tasks, work);
  for (int64_t thread = 0; thread < std::min<int64_t>(threads, std::ssize(tasks)); ++thread)
    pool.add_thread();
  for (bool busy = true; busy;) {
    const TaskThreads::State state = pool.wait_a_moment();
    std::array<int64_t, 3> sums = {state.busy_threads, state.done_weight, state.failure ? 1 : 0};
    comm.sum(sums);
    // A signal may have ended a child too, which is then no failure of the query.
    end_if_stopped(comm, reading.stop_cause(), "during the SQL step; the same command starts it again");
    if (sums[2] > 0) {
      comm.agree([&] {
        if (state.failure) std::rethrow_exception(state.failure);
      });
    }
    progress(static_cast<double>(sums[1]) / total_weight);
    busy = sums[0] > 0;
  }
}

}  // namespace coppice
