#include "scheduler/remote_queue.h"

#include <algorithm>

namespace coppice {

void RemoteQueue::serve() {
  read_messages();
  if (!is_over()) line_.check(world_);
  write(/*is_last=*/false);
}

void RemoteQueue::sign_off() {
  for (Backoff backoff; !is_over(); backoff.take()) serve();
  write(/*is_last=*/true);
}

void RemoteQueue::read_messages() {
  while (const std::optional<Message> message = world_.take_message()) {
    ToTeam news = unpack<ToTeam>(message->bytes);
    line_.heard();
    raise(news.stop);
    if (!news.batches.empty()) awaits_answer_ = false;
    const std::scoped_lock lock(mutex_);
    std::ranges::move(news.batches, std::back_inserter(batches_));
    lead_seconds_ = news.lead_seconds;
    is_dismissed_ = news.is_last;
  }
}

void RemoteQueue::write(bool is_last) {
  FromTeam message{.stop = stop(), .is_last = is_last};
  {
    const std::scoped_lock lock(mutex_);
    message.reports = std::exchange(reports_, {});
    int64_t unclaimed = 0;
    for (const Orders& batch : batches_) unclaimed += std::ssize(batch);
    for (const auto& [worker, fits] : wanted_) {
      if (unclaimed > 0) {
        unclaimed -= fits;
      } else if (!awaits_answer_) {
        message.wanted.push_back(fits);
      }
    }
  }
  const bool has_news = !message.wanted.empty() || !message.reports.empty() || message.stop != stop_told_;
  if (!is_last && !has_news && !line_.is_message_due()) return;
  world_.post(pack(message), 0);
  line_.wrote();
  stop_told_ = message.stop;
  if (!message.wanted.empty()) awaits_answer_ = true;
}

void RemoteQueue::expect(int worker, int fits, double seconds) {
  const std::scoped_lock lock(mutex_);
  if (fits == 0) {
    wanted_.erase(worker);
  } else if (seconds <= lead_seconds_) {
    wanted_[worker] = fits;
  }
}

std::optional<Upcoming> RemoteQueue::upcoming() {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty()) return std::nullopt;
  const FitOrder& next = batches_.front().front();
  return Upcoming{next.search, next.fits_per_team};
}

Orders RemoteQueue::take(int worker, size_t search, int most) {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty() || batches_.front().front().search != search) return {};
  Orders& batch = batches_.front();
  const auto end = batch.begin() + std::min<int64_t>(most, std::ssize(batch));
  Orders orders(std::make_move_iterator(batch.begin()), std::make_move_iterator(end));
  batch.erase(batch.begin(), end);
  if (batch.empty()) batches_.pop_front();
  wanted_.erase(worker);
  return orders;
}

bool RemoteQueue::is_over() {
  const std::scoped_lock lock(mutex_);
  return is_dismissed_;
}

void RemoteQueue::deliver(FitReport report) {
  const std::scoped_lock lock(mutex_);
  reports_.push_back(std::move(report));
}

}  // namespace coppice
