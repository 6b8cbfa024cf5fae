// Asks work to save what it has and stop.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>

#include "base/stopwatch.h"

namespace coppice {

// Ranks agree by taking the largest.
enum class StopCause : std::uint8_t {
  none,
  time_budget,
  time_limit,
  slurm_end,
  usr1,
  term,
  interrupt,
  request
};

inline std::string stop_text(StopCause cause) {
  constexpr std::array texts = {
      "nothing",         "the time budget", "the time limit", "the end of the Slurm job",
      "the signal USR1", "the signal TERM", "the signal INT", "a request to stop"};
  return texts.at(static_cast<std::size_t>(cause));
}

// Work that every run must repeat leaves out the time limit, or no run would get past it.
inline bool is_urgent(StopCause cause) { return cause > StopCause::time_limit; }

// Any thread may call, and so may a signal handler. It is enough that one rank's token has a cause.
class StopToken {
 public:
  StopToken() = default;
  explicit StopToken(const StopToken* parent) : parent_(parent) {}  // whose causes are its own too

  void request(StopCause cause = StopCause::request) { requested_ = cause; }

  void set_deadline(double seconds_from_now, StopCause cause) {
    at_deadline_ = cause;
    deadline_ = clock_.seconds() + seconds_from_now;
  }

  bool is_past_deadline() const { return clock_.seconds() >= deadline_; }

  StopCause cause() const {
    return std::max({requested_.load(), is_past_deadline() ? at_deadline_.load() : StopCause::none,
                     parent_ != nullptr ? parent_->cause() : StopCause::none});
  }

 private:
  const StopToken* parent_ = nullptr;
  std::atomic<StopCause> requested_ = StopCause::none;
  std::atomic<StopCause> at_deadline_ = StopCause::none;
  std::atomic<double> deadline_ = std::numeric_limits<double>::infinity();
  Stopwatch clock_;
};

// Thrown by all ranks together, by work that was stopped and has no result.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace coppice
