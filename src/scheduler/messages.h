// What rank 0 and the first rank of another team write to each other.
#pragma once

#include <thread>

#include "base/stop_token.h"
#include "fit/orders.h"

namespace coppice {

struct FromTeam {
  StopCause stop = StopCause::none;
  bool is_last = false;         // the answer to rank 0's last
  std::vector<int32_t> wanted;  // the sizes of batches; it asks again only after an answer
  std::vector<FitReport> reports;

  void serialize(auto& archive) { archive(stop, is_last, wanted, reports); }
};

struct ToTeam {
  StopCause stop = StopCause::none;
  bool is_last = false;
  double lead_seconds = 0;  // how far ahead to ask, given how long rank 0's rounds are
  std::vector<Orders> batches;

  void serialize(auto& archive) { archive(stop, is_last, lead_seconds, batches); }
};

// Each side writes at least every so often, even with nothing to say. So a team may idle for any time, and
// silence means that the other side has stalled.
class Heartbeat {
 public:
  Heartbeat(int peer, int team_ranks, double timeout_seconds)
      : peer_(peer), team_ranks_(team_ranks), timeout_seconds_(timeout_seconds) {}

  int peer() const { return peer_; }
  bool is_message_due() const { return since_written_.seconds() >= period(); }
  void wrote() { since_written_.lap(); }
  void heard() { silent_seconds_ = 0; }

  // Throws std::runtime_error. The peer may itself be waiting for another rank of its team.
  void check(Comm& world) {
    // While this rank was busy, it was not listening.
    silent_seconds_ += std::min(since_checked_.lap(), timeout_seconds_ / 2);
    if (silent_seconds_ > timeout_seconds_)
      world.give_up_on(peer_, team_ranks_, ("word from the team of rank " + std::to_string(peer_)).c_str());
  }

 private:
  double period() const { return std::min(1.0, timeout_seconds_ / 8); }

  int peer_;  // the first rank of its team
  int team_ranks_;
  double timeout_seconds_;
  double silent_seconds_ = 0;
  Stopwatch since_written_;
  Stopwatch since_checked_;
};

// For loops that wait for a message or for other threads: short backoff at first, then longer ones.
class Backoff {
 public:
  void take() {
    std::this_thread::sleep_for(length_);
    length_ = std::min(length_ + length_ / 4, longest);
  }

 private:
  static constexpr std::chrono::microseconds longest{2000};
  std::chrono::microseconds length_{20};
};

}  // namespace coppice
