#include "fit/batch.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "fit/pace.h"
#include "fit/running_fit.h"
#include "fit/statistic_worker.h"

namespace coppice {
namespace {

// A rank's fits share this much memory for the trees that wait for the next checkpoint.
size_t most_unsaved_bytes(const Worker& worker, size_t fits) {
  constexpr int64_t largest = int64_t{64} << 20;
  const ResourcePlan& plan = worker.pool.plan();
  const bool is_group = worker.workspace.plan().threads < worker.pool.context().placement.threads;
  return std::min(largest, plan.replay_bytes / 4) / (is_group ? plan.thread_groups * fits : fits);
}

class Batch {
 public:
  // Collective. Throws InputError on all ranks if one of the fits cannot start.
  Batch(const Worker& worker, const Orders& orders, const FitWatcher& watcher)
      : worker_(worker),
        watcher_(watcher),
        report_{.search = orders.front().search},
        pace_(worker.workspace.plan().growers()),
        most_unsaved_bytes_(most_unsaved_bytes(worker, orders.size())) {
    std::vector<FitRequest> requests;
    requests.reserve(orders.size());
    for (const FitOrder& order : orders)
      requests.push_back(running_.emplace_back(worker, order).request(watcher));
    fits_ = worker.pool.start_fits(worker.workspace, std::move(requests));
    for (size_t i = 0; i < running_.size(); ++i) running_[i].join(*fits_, i);
  }

  bool run() {
    while (!std::ranges::all_of(running_, &RunningFit::is_done)) {
      if (pace_.is_pause_due(round_) && !pause()) return false;
      take_stride();
      if (worker_.queue != nullptr && worker_.is_main_thread) worker_.queue->serve();
    }
    return true;
  }

 private:
  // Returns whether to go on.
  bool pause() {
    send_report();
    int64_t microseconds = pace_.microseconds_since_pause();
    if (!must_stop(worker_.workspace.comm(), worker_.pool.context().stop, worker_.queue,
                   {&microseconds, 1})) {
      pace_.resume(round_, microseconds);
      return true;
    }
    if (worker_.queue != nullptr && worker_.is_main_thread) worker_.queue->serve();  // tells the others
    for (RunningFit& fit : running_) fit.save(report_.in_flight);
    send_report();
    return false;
  }

  void take_stride() {
    int stride = std::min(fits_->rounds_per_stride(), pace_.longest_stride());
    double cost = 0;
    for (const RunningFit& fit : running_) {
      if (fit.is_done()) continue;
      stride = std::min(stride, fit.next_milestone_rounds() - round_);
      if (fit.saved_rounds() > round_) {
        stride = std::min(stride, fit.saved_rounds() - round_);
      } else {
        cost += fit.order().round_cost;
      }
    }
    fits_->grow_to(round_ += stride);
    const double seconds = watch_.lap();
    for (RunningFit& fit : running_) {
      if (fit.is_done()) continue;
      fit.advance(round_, cost > 0 ? seconds * fit.order().round_cost / cost : 0, watcher_, report_);
      fit.save_if_due(most_unsaved_bytes_, report_);
      if (fit.saved_rounds() == round_) pace_.start_over(round_);
    }
    if (!report_.scores.empty() || !report_.in_flight.empty() || report_.fits_done > 0) send_report();
    if (cost > 0) look_ahead(stride, seconds);
    watch_.lap();
  }

  // Two strides early, so that the next batch is here when this one ends.
  void look_ahead(int stride, double seconds) const {
    if (worker_.queue == nullptr) return;
    int end = round_;
    for (const RunningFit& fit : running_) {
      if (!fit.is_done()) end = std::max(end, fit.earliest_end());
    }
    const double strides_left = static_cast<double>(end - round_) / stride;
    worker_.queue->expect(worker_.number, worker_.batch_size, (strides_left - 2) * seconds);
  }

  void send_report() {
    report_.trees = fits_->trees_grown() - trees_reported_;
    trees_reported_ += report_.trees;
    FitReport report = std::exchange(report_, {.search = report_.search});
    if (worker_.queue != nullptr) worker_.queue->report(std::move(report));
  }

  const Worker& worker_;
  const FitWatcher& watcher_;
  FitReport report_;
  Pace pace_;
  size_t most_unsaved_bytes_;
  Stopwatch watch_;
  std::deque<RunningFit> running_;
  std::unique_ptr<Fits> fits_;
  int round_ = 0;
  int64_t trees_reported_ = 0;
};

void give_up(const Worker& worker, const FitOrder& order, const FitWatcher& watcher, const char* reason) {
  if (watcher.on_failure) watcher.on_failure(reason);
  if (worker.queue == nullptr) return;
  FitReport report{.search = order.search, .work = order.round_cost * order.rounds(), .fits_done = 1};
  for (const Milestone& milestone : order.milestones) {
    if (order.is_scored)
      report.scores.push_back({milestone.candidate, order.fold, false, {.failure = reason}});
  }
  worker.queue->report(std::move(report));
}

}  // namespace

bool run_batch(const Worker& worker, Orders orders, const FitWatcher& watcher) {
  const BinnedTable& table = worker.pool.table();
  const auto has_statistics = [&](const FitOrder& order) { return table.has_statistics(order.params); };
  std::optional<StatisticWorker> twin;
  std::optional<Batch> batch;
  try {
    if (std::ranges::none_of(orders, has_statistics)) {
      batch.emplace(worker, orders, watcher);
    } else if (const FitOrder& order = orders[0]; orders.size() == 1) {
      twin.emplace(
          worker, order.params,
          rows_of_fit(worker.workspace.comm(), worker.pool.context().job, table, order.params, order.fold)
              .trained);
      batch.emplace(twin->worker(), orders, watcher);
    }
  } catch (const InputError& error) {
    if (orders.size() == 1) {
      give_up(worker, orders[0], watcher, error.what());
      return true;
    }
  }
  if (batch) return batch->run();
  // One of them has rows of its own; or it cannot start, which must not cost the others their scores.
  return std::ranges::all_of(orders,
                             [&](FitOrder& order) { return run_batch(worker, {std::move(order)}, watcher); });
}

}  // namespace coppice
