#include "scheduler/team_worker.h"

#include <array>
#include <limits>
#include <mutex>
#include <thread>

#include "kernels/api/parallel.h"
#include "scheduler/messages.h"

namespace coppice {
namespace {

// Hands a team's fits to its threads. They all stay until the last is done, so that the main thread is there
// to move the messages.
class ThreadWorkers {
 public:
  ThreadWorkers(WorkQueue& queue, size_t search, int64_t quota)
      : queue_(queue), search_(search), quota_(quota) {}

  void work(const Worker& worker) {
    for (Backoff backoff; !is_closed_;) {
      Orders orders = take(worker.number);
      if (orders.empty()) {
        if (worker.is_main_thread) queue_.serve();
        must_stop(worker.workspace.comm(), worker.pool.context().stop, &queue_);
        if (!is_closed_) backoff.take();
        continue;
      }
      run_batch(worker, std::move(orders));
      backoff = {};
      --busy_;
    }
    queue_.expect(worker.number, 0, 0);
  }

  // After an error in one thread, the others save their fits and return.
  void abandon() {
    is_closed_ = true;
    queue_.raise(StopCause::interrupt);
  }

 private:
  Orders take(int worker) {
    const std::scoped_lock lock(mutex_);
    Orders orders;
    if (quota_ > 0 && !is_closed_ && queue_.stop() == StopCause::none) {
      queue_.expect(worker, 1, 0);
      orders = queue_.take(worker, search_, 1);
    }
    quota_ -= std::ssize(orders);
    busy_ += static_cast<int>(orders.size());
    if (busy_ == 0) is_closed_ = true;
    return orders;
  }

  WorkQueue& queue_;
  size_t search_;
  std::mutex mutex_;
  int64_t quota_;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace

void TeamWorker::run() {
  open(table_.search().value_or(0));  // the plan says how many fits to ask for
  while (const std::optional<Upcoming> next = await_fits()) {
    if (next->search != search_) open(next->search);
    const int64_t threads = context_.job.type == ModelType::boosting ? pool_->plan().separate_threads : 0;
    if (threads == 0 || next->fits < threads) {
      run_together();
    } else {
      // Among few fits, an odd one out would leave the other threads idle for long.
      run_on_threads(next->fits >= 8 * threads ? std::numeric_limits<int64_t>::max()
                                               : next->fits / threads * threads);
    }
  }
}

// An idle team keeps meeting, so none of its ranks waits long in a collective, and a signal to any is
// noticed.
std::optional<Upcoming> TeamWorker::await_fits() {
  for (Backoff backoff;; backoff.take()) {
    enum News : size_t { is_over, search, fits };
    std::array<int64_t, 3> news{};
    if (queue_ != nullptr) {
      queue_->expect(0, pool_->plan().fits_together, 0);
      queue_->serve();
      const Upcoming next = queue_->upcoming().value_or(Upcoming{});
      news = {queue_->is_over() ? 1 : 0, static_cast<int64_t>(next.search), next.fits};
    }
    if (must_stop(context_.comm, context_.stop, queue_, news) || news[is_over] != 0) return std::nullopt;
    if (news[fits] > 0) return Upcoming{static_cast<size_t>(news[search]), news[fits]};
  }
}

void TeamWorker::open(size_t search) {
  pool_.reset();
  Log unheard;  // all that there is to say of the search was said before training
  table_.prepare_search(context_.comm, context_.job, search, unheard);
  const int folds = std::max(1, table_.folds().count);
  // Trials of one split are long and ever longer, so all threads take each in turn.
  const int64_t fits = folds * (!context_.job.is_auto() ? std::ssize(groups_)
                                : folds > 1             ? largest_auto_wave
                                                        : 1);
  pool_.emplace(context_, table_, plan_resources(context_, table_, groups_, fits, Fitting::search));
  search_ = search;
  pool_bytes_ = std::max(pool_bytes_, pool_->plan().pool_bytes());
}

void TeamWorker::run_together() {
  const int together = pool_->plan().fits_together;
  Orders orders = queue_ != nullptr ? queue_->take(0, search_, together) : Orders();
  broadcast_value(context_.comm, orders);
  if (!orders.empty()) run_batch({*pool_, pool_->whole_rank(), queue_, 0, together}, std::move(orders));
}

void TeamWorker::run_on_threads(int64_t quota) {
  const std::span<const std::unique_ptr<Workspace>> workspaces = pool_->of_threads();
  const std::thread::id main_thread = std::this_thread::get_id();
  ThreadWorkers workers(*queue_, search_, quota);
  parallel_for(static_cast<int>(workspaces.size()), std::ssize(workspaces), [&](int64_t number, int) {
    try {
      workers.work({*pool_, *workspaces[number], queue_, static_cast<int>(number), 1,
                    std::this_thread::get_id() == main_thread});
    } catch (...) {
      workers.abandon();
      throw;
    }
  });
}

}  // namespace coppice
