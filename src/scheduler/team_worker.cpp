#include "scheduler/team_worker.h"

#include <array>
#include <deque>
#include <limits>
#include <mutex>

#include "kernels/api/parallel.h"
#include "scheduler/messages.h"

namespace coppice {
namespace {

// Hands a team's fits to its groups of threads. They all stay until the last is done, so that the main thread
// is there to move the messages.
class GroupWorkers {
 public:
  GroupWorkers(WorkQueue& queue, size_t search, int hands, int64_t quota)
      : queue_(queue), search_(search), hands_(hands), quota_(quota) {}

  void work(const Worker& worker) {
    for (Backoff backoff; !is_closed_;) {
      Orders orders = take(worker);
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

  // After an error in one group, the others save their fits and return.
  void abandon() {
    is_closed_ = true;
    queue_.raise(StopCause::interrupt);
  }

 private:
  Orders take(const Worker& worker) {
    const std::scoped_lock lock(mutex_);
    const bool goes_on = !is_closed_ && queue_.stop() == StopCause::none;
    if (goes_on && dealt_.empty() && quota_ > 0) deal(worker);
    Orders orders;
    if (goes_on && !dealt_.empty()) {
      orders = std::move(dealt_.front());
      dealt_.pop_front();
      ++busy_;
    }
    if (busy_ == 0) is_closed_ = true;
    return orders;
  }

  // The fits come longest first, so dealing them back and forth makes batches of about one length.
  void deal(const Worker& worker) {
    const auto most =
        static_cast<int>(std::min<int64_t>(worker.batch_size == 1 ? 1 : worker.batch_size * hands_, quota_));
    queue_.expect(worker.number, most, 0);
    Orders orders = queue_.take(worker.number, search_, most);
    const auto fits = static_cast<int>(orders.size());
    quota_ -= fits;
    const int hands =
        std::min(fits, std::max(divide_up(fits, worker.batch_size), fits == most ? hands_ : hands_ - busy_));
    dealt_.resize(hands);
    for (int at = 0; at < fits; ++at)
      dealt_[at / hands % 2 == 0 ? at % hands : hands - 1 - at % hands].push_back(std::move(orders[at]));
  }

  WorkQueue& queue_;
  size_t search_;
  int hands_;  // the groups that one call to the queue takes fits for
  std::mutex mutex_;
  std::deque<Orders> dealt_;
  int64_t quota_;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> is_closed_ = false;
};

// So few fits would leave most groups idle. But boosting on a small table has no work for more threads
// either.
bool want_more_threads(const WorkspacePool& pool, int64_t fits) {
  constexpr int64_t fewest_values_for_a_thread = 50'000;
  const ResourcePlan& plan = pool.plan();
  const TrainingRows& rows = pool.rows();
  const int64_t values = int64_t{rows.slab.rows} * rows.slab.feature_count() * rows.outputs();
  return 2 * fits <= plan.thread_groups &&
         (plan.whole_rank.grows_by_thread || values > fewest_values_for_a_thread * 2 * plan.group.threads);
}

}  // namespace

void TeamWorker::run() {
  open(table_.search().value_or(0));  // the plan says how many fits to ask for
  while (const std::optional<Upcoming> next = await_fits()) {
    if (next->search != search_ || (regrouped_for_ && next->fits > *regrouped_for_)) open(next->search);
    if (want_more_threads(*pool_, next->fits)) plan_for(regrouped_for_.emplace(next->fits));
    const int64_t groups = pool_->plan().thread_groups;
    if (groups == 0) {
      run_together();
    } else {
      const int64_t odd = next->fits % groups;
      run_on_groups(next->fits >= 8 * groups ? std::numeric_limits<int64_t>::max()
                                             : next->fits - (want_more_threads(*pool_, odd) ? odd : 0));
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
  const int64_t fits = folds * (!context_.job.is_auto() ? std::ssize(fit_groups_)
                                : folds > 1             ? largest_auto_wave
                                                        : 1);
  search_ = search;
  regrouped_for_.reset();
  plan_for(divide_up<int64_t>(fits, teams_));
}

void TeamWorker::plan_for(int64_t fits) {
  pool_.reset();
  pool_.emplace(context_, table_, plan_resources(context_, table_, fit_groups_, fits, Fitting::search));
  pool_bytes_ = std::max(pool_bytes_, pool_->plan().pool_bytes());
}

void TeamWorker::run_together() {
  const int together = pool_->plan().fits_together;
  Orders orders = queue_ != nullptr ? queue_->take(0, search_, together) : Orders();
  broadcast_value(context_.comm, orders);
  if (!orders.empty()) run_batch({*pool_, pool_->whole_rank(), queue_, 0, together}, std::move(orders));
}

void TeamWorker::run_on_groups(int64_t quota) {
  const std::span<const std::unique_ptr<Workspace>> workspaces = pool_->of_groups();
  // Beside other teams, each group asks for itself, or this team would take their fits too.
  GroupWorkers workers(*queue_, search_, teams_ == 1 ? pool_->plan().thread_groups : 1, quota);
  parallel_groups(pool_->plan().thread_groups, [&](int group) {
    try {
      workers.work({*pool_, *workspaces[group], queue_, group, pool_->plan().group_fits, group == 0});
    } catch (...) {
      workers.abandon();
      throw;
    }
  });
}

}  // namespace coppice
