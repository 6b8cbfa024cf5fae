#include "search/dispatcher.h"

#include <algorithm>

namespace coppice {

Dispatcher::Dispatcher(Comm& world, int team_ranks, const Job& job, Ledger& ledger)
    : world_(world),
      team_ranks_(team_ranks),
      timeout_seconds_(job.run.collective_timeout_seconds),
      ledger_(ledger) {}

// Were rank 0 to start before the others' first letters, they would wait for its first round to end.
void Dispatcher::gather() {
  is_dismissing_ = false;
  since_served_.lap();
  for (int leader = team_ranks_; leader < world_.size(); leader += team_ranks_)
    teams_.push_back({Lifeline(leader, team_ranks_, timeout_seconds_)});
  for (Naps naps; !std::ranges::all_of(teams_, &Team::has_written); naps.take()) serve();
}

void Dispatcher::dismiss() {
  is_dismissing_ = true;
  for (Naps naps; !std::ranges::all_of(teams_, &Team::has_left); naps.take()) serve();
  teams_.clear();
}

void Dispatcher::assign(std::vector<Errand> errands, bool keeps_rounds) {
  const std::scoped_lock lock(mutex_);
  errands_ = std::move(errands);
  next_ = 0;
  keeps_rounds_ = keeps_rounds;
  fits_out_ = 0;
}

void Dispatcher::serve() {
  if (!teams_.empty()) {
    constexpr double memory_seconds = 5;
    const double absence = since_served_.lap();
    longest_absence_ =
        std::max(absence, longest_absence_ * (1 - absence / (memory_seconds + longest_absence_)));
    read_letters();
    for (Team& team : teams_) {
      if (!team.has_left) team.line.check();
      if (!team.is_dismissed) write_to(team);
    }
  }
  ledger_.sync_if_due();
}

void Dispatcher::read_letters() {
  while (const std::optional<Letter> letter = world_.take_letter()) {
    Team& team = teams_.at(letter->source / team_ranks_ - 1);
    FromTeam news = unpack_from_team(letter->bytes);
    team.line.heard();
    team.has_written = true;
    team.has_left = news.is_last;
    if (!news.wanted.empty()) team.wanted = std::move(news.wanted);
    for (FitReport& fit_report : news.reports) report(std::move(fit_report));
    raise(news.stop);
  }
}

void Dispatcher::write_to(Team& team) {
  ToTeam letter{.stop = stop(), .lead_seconds = 2 * longest_absence_};
  letter.is_last = is_dismissing_ || letter.stop != StopCause::none;
  if (!letter.is_last && !team.wanted.empty()) {
    const std::scoped_lock lock(mutex_);
    for (const int32_t fits : team.wanted) {
      if (next_ < errands_.size()) letter.batches.push_back(next_batch(fits));
    }
    if (!letter.batches.empty()) team.wanted.clear();
  }
  if (!letter.is_last && letter.batches.empty() && !team.line.is_letter_due()) return;
  world_.post(packed(letter), team.line.peer());
  team.line.wrote();
  team.is_dismissed = letter.is_last;
}

int64_t Dispatcher::left_in_search() const {
  const auto left = std::span(errands_).subspan(next_);
  return std::ranges::upper_bound(left, left[0].search, {}, &Errand::search) - left.begin();
}

// Batches shrink towards the end, so that the teams finish together.
Orders Dispatcher::next_batch(int most) {
  const int64_t teams = 1 + std::ssize(teams_);
  const int64_t left = left_in_search();
  const int64_t fair_share = teams == 1 ? left : divide_up<int64_t>(errands_.size() - next_, 2 * teams);
  Orders orders;
  for (int64_t i = 0; i < std::min({int64_t{most}, left, fair_share}); ++i) {
    FitOrder& order = orders.emplace_back(ledger_.order_for(errands_[next_++]));
    order.keeps_rounds = order.keeps_rounds || keeps_rounds_;
    order.fits_per_team = divide_up(left - i, teams);
  }
  fits_out_ += std::ssize(orders);
  return orders;
}

std::optional<Upcoming> Dispatcher::upcoming() {
  const std::scoped_lock lock(mutex_);
  if (next_ == errands_.size()) return std::nullopt;
  return Upcoming{errands_[next_].search, divide_up(left_in_search(), 1 + std::ssize(teams_))};
}

Orders Dispatcher::take(int /*worker*/, size_t search, int most) {
  const std::scoped_lock lock(mutex_);
  if (next_ == errands_.size() || errands_[next_].search != search) return {};
  return next_batch(most);
}

bool Dispatcher::is_over() {
  const std::scoped_lock lock(mutex_);
  return next_ == errands_.size() && fits_out_ == 0;
}

void Dispatcher::deliver(FitReport report) {
  const int64_t fits_done = report.fits_done;
  ledger_.enter(std::move(report));
  const std::scoped_lock lock(mutex_);
  fits_out_ -= fits_done;
}

}  // namespace coppice
