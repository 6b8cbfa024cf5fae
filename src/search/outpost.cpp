#include "search/outpost.h"

#include <algorithm>

namespace coppice {

void Outpost::serve() {
  read_letters();
  if (!is_over()) line_.check();
  write(/*is_last=*/false);
}

void Outpost::sign_off() {
  for (Naps naps; !is_over(); naps.take()) serve();
  write(/*is_last=*/true);
}

void Outpost::read_letters() {
  while (const std::optional<Letter> letter = world_.take_letter()) {
    ToTeam news = unpack_to_team(letter->bytes);
    line_.heard();
    raise(news.stop);
    if (!news.batches.empty()) awaits_answer_ = false;
    const std::scoped_lock lock(mutex_);
    std::ranges::move(news.batches, std::back_inserter(batches_));
    lead_seconds_ = news.lead_seconds;
    is_dismissed_ = news.is_last;
  }
}

void Outpost::write(bool is_last) {
  FromTeam letter{.stop = stop(), .is_last = is_last};
  {
    const std::scoped_lock lock(mutex_);
    letter.reports = std::exchange(reports_, {});
    int64_t unclaimed = 0;
    for (const Orders& batch : batches_) unclaimed += std::ssize(batch);
    for (const auto& [worker, fits] : hungry_) {
      if (unclaimed > 0) {
        unclaimed -= fits;
      } else if (!awaits_answer_) {
        letter.wanted.push_back(fits);
      }
    }
  }
  const bool has_news = !letter.wanted.empty() || !letter.reports.empty() || letter.stop != stop_told_;
  if (!is_last && !has_news && !line_.is_letter_due()) return;
  world_.post(packed(letter), 0);
  line_.wrote();
  stop_told_ = letter.stop;
  if (!letter.wanted.empty()) awaits_answer_ = true;
}

void Outpost::expect(int worker, int fits, double seconds) {
  const std::scoped_lock lock(mutex_);
  if (fits == 0) {
    hungry_.erase(worker);
  } else if (seconds <= lead_seconds_) {
    hungry_[worker] = fits;
  }
}

std::optional<Upcoming> Outpost::upcoming() {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty()) return std::nullopt;
  const FitOrder& next = batches_.front().front();
  return Upcoming{next.search, next.fits_per_team};
}

Orders Outpost::take(int worker, size_t search, int most) {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty() || batches_.front().front().search != search) return {};
  Orders& batch = batches_.front();
  const auto end = batch.begin() + std::min<int64_t>(most, std::ssize(batch));
  Orders orders(std::make_move_iterator(batch.begin()), std::make_move_iterator(end));
  batch.erase(batch.begin(), end);
  if (batch.empty()) batches_.pop_front();
  hungry_.erase(worker);
  return orders;
}

bool Outpost::is_over() {
  const std::scoped_lock lock(mutex_);
  return is_dismissed_;
}

void Outpost::deliver(FitReport report) {
  const std::scoped_lock lock(mutex_);
  reports_.push_back(std::move(report));
}

}  // namespace coppice
