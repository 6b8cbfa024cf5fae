// Finds out which ranks a wait was in vain for.
#pragma once

#include <mpi.h>

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/stopwatch.h"

namespace coppice {

// One serves a communicator and all that are split from it. Only the thread that started MPI may call.
class RollCall {
 public:
  explicit RollCall(MPI_Comm all);  // collective
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;
  ~RollCall() { MPI_Comm_free(&channel_); }

  // For a rank that is waiting, and so is not the one that holds the job up.
  void answer();

  // Such as "rank 3 (node7) has stopped or is stuck", of so many consecutive ranks of `among`. If another
  // rank is asking the same, this one first gives it time to report and to end the job, so that the user
  // reads one message.
  std::string find_stalled_ranks(MPI_Comm among, int first, int count);

 private:
  using HostName = std::array<char, 64>;

  struct Call {
    int lowest_caller = 0;
    Stopwatch age;
  };

  void signal_to(int rank, int tag);
  std::optional<int> take_signal(int tag);  // returns the sender
  std::set<int> others_of(MPI_Comm among, int first, int count) const;
  std::set<int> silent_among(const std::set<int>& awaited);
  std::string verdict(const std::set<int>& silent) const;
  bool call_is_fresh() const;

  MPI_Comm channel_ = MPI_COMM_NULL;
  int own_rank_ = 0;
  std::vector<HostName> hosts_;
  std::optional<Call> heard_;
};

}  // namespace coppice
