// search.time_budget: when the trials must end, for the model to be finished in time.
#pragma once

#include "base/stopwatch.h"
#include "search/result.h"

namespace coppice {

// What a checkpoint keeps of it.
struct SpentTime {
  double seconds = 0;
  double budget = 0;
  int64_t trials = 0;  // at which that budget ended the search; zero if it has not
};

class TimeBudget {
 public:
  TimeBudget(const Job& job, std::span<const SearchResult> searches, const Stopwatch& since_reading)
      : job_(job),
        searches_(searches),
        budget_(job.search.value().time_budget.value()),
        clock_(since_reading) {}

  void resume(const SpentTime& earlier) { earlier_ = earlier; }
  SpentTime spent(int64_t trials = 0) const { return {seconds(), budget_, trials}; }
  double fraction() const { return std::min(1.0, seconds() / std::max(budget_ - reserve_, 1e-9)); }

  // Where an earlier run with as much time ended, which this one repeats.
  std::optional<int64_t> known_end() const;
  bool is_up() const { return !known_end() && seconds() >= budget_ - reserve_; }

  void update_reserve() { reserve_ = finishing_seconds(finished_trials()); }  // when a trial has ended
  int64_t trials_to_keep() const;  // the most of the first ones that there is time to finish with

 private:
  double seconds() const { return earlier_.seconds + clock_.seconds(); }
  int64_t finished_trials() const;
  double finishing_seconds(int64_t trials) const;

  const Job& job_;
  std::span<const SearchResult> searches_;
  double budget_;
  Stopwatch clock_;
  SpentTime earlier_;
  double reserve_ = 0;
};

}  // namespace coppice
