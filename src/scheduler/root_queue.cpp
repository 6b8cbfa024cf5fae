#include "scheduler/root_queue.h"

#include <algorithm>

namespace coppice {

RootQueue::RootQueue(Comm& world, int team_ranks, const Job& job, JobState& state)
    : world_(world),
      team_ranks_(team_ranks),
      timeout_seconds_(job.run.collective_timeout_seconds),
      state_(state) {}

// Were rank 0 to start before the others' first messages, they would wait for its first round to end.
void RootQueue::gather() {
  is_dismissing_ = false;
  since_served_.lap();
  for (int leader = team_ranks_; leader < world_.size(); leader += team_ranks_)
    teams_.push_back({Heartbeat(leader, team_ranks_, timeout_seconds_)});
  for (Backoff backoff; !std::ranges::all_of(teams_, &Team::has_written); backoff.take()) serve();
}

void RootQueue::dismiss() {
  is_dismissing_ = true;
  for (Backoff backoff; !std::ranges::all_of(teams_, &Team::has_left); backoff.take()) serve();
  teams_.clear();
}

void RootQueue::assign(std::vector<FitTask> tasks, bool keeps_rounds) {
  const std::scoped_lock lock(mutex_);
  tasks_ = std::move(tasks);
  next_ = 0;
  keeps_rounds_ = keeps_rounds;
  fits_out_ = 0;
}

void RootQueue::serve() {
  if (!teams_.empty()) {
    constexpr double memory_seconds = 5;
    const double absence = since_served_.lap();
    longest_absence_ =
        std::max(absence, longest_absence_ * (1 - absence / (memory_seconds + longest_absence_)));
    read_messages();
    for (Team& team : teams_) {
      if (!team.has_left) team.line.check(world_);
      if (!team.is_dismissed) write_to(team);
    }
  }
  if (state_.is_out_of_time()) raise(StopCause::time_budget);
  state_.sync_if_due();
}

void RootQueue::read_messages() {
  while (const std::optional<Message> message = world_.take_message()) {
    Team& team = teams_.at(message->source / team_ranks_ - 1);
    FromTeam news = unpack<FromTeam>(message->bytes);
    team.line.heard();
    team.has_written = true;
    team.has_left = news.is_last;
    if (!news.wanted.empty()) team.wanted = std::move(news.wanted);
    for (FitReport& fit_report : news.reports) report(std::move(fit_report));
    raise(news.stop);
  }
}

void RootQueue::write_to(Team& team) {
  ToTeam message{.stop = stop(), .lead_seconds = 2 * longest_absence_};
  message.is_last = is_dismissing_ || message.stop != StopCause::none;
  if (!message.is_last && !team.wanted.empty()) {
    const std::scoped_lock lock(mutex_);
    for (const int32_t fits : team.wanted) {
      if (next_ < tasks_.size()) message.batches.push_back(next_batch(fits));
    }
    if (!message.batches.empty()) team.wanted.clear();
  }
  if (!message.is_last && message.batches.empty() && !team.line.is_message_due()) return;
  world_.post(pack(message), team.line.peer());
  team.line.wrote();
  team.is_dismissed = message.is_last;
}

int64_t RootQueue::left_in_search() const {
  const auto left = std::span(tasks_).subspan(next_);
  return std::ranges::upper_bound(left, left[0].search, {}, &FitTask::search) - left.begin();
}

// Batches shrink towards the end, so that the teams finish together.
Orders RootQueue::next_batch(int most) {
  const int64_t teams = 1 + std::ssize(teams_);
  const int64_t left = left_in_search();
  const int64_t fair_share = teams == 1 ? left : divide_up<int64_t>(tasks_.size() - next_, 2 * teams);
  Orders orders;
  for (int64_t i = 0; i < std::min({int64_t{most}, left, fair_share}); ++i) {
    FitOrder& order = orders.emplace_back(state_.order_for(tasks_[next_++]));
    order.keeps_rounds = order.keeps_rounds || keeps_rounds_;
    order.fits_per_team = divide_up(left - i, teams);
  }
  fits_out_ += std::ssize(orders);
  return orders;
}

std::optional<Upcoming> RootQueue::upcoming() {
  const std::scoped_lock lock(mutex_);
  if (next_ == tasks_.size()) return std::nullopt;
  return Upcoming{tasks_[next_].search, divide_up(left_in_search(), 1 + std::ssize(teams_))};
}

Orders RootQueue::take(int /*worker*/, size_t search, int most) {
  const std::scoped_lock lock(mutex_);
  if (next_ == tasks_.size() || tasks_[next_].search != search) return {};
  return next_batch(most);
}

bool RootQueue::is_over() {
  const std::scoped_lock lock(mutex_);
  return next_ == tasks_.size() && fits_out_ == 0;
}

void RootQueue::deliver(FitReport report) {
  const int64_t fits_done = report.fits_done;
  state_.enter(std::move(report));
  const std::scoped_lock lock(mutex_);
  fits_out_ -= fits_done;
}

}  // namespace coppice
