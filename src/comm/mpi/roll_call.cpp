#include "comm/mpi/roll_call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "comm/launcher.h"
#include "comm/mpi/status.h"
#include "comm/polling.h"

namespace coppice {
namespace {

constexpr int call_tag = 1;
constexpr int answer_tag = 2;
constexpr double answer_seconds = 2;
constexpr double report_seconds = 8;  // for the caller to hear the answers, leave NCCL and print
constexpr size_t most_named = 8;
constexpr const char* calling_the_roll = "a roll call";

}  // namespace

void RollCall::signal_to(int rank, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, channel_, &request), calling_the_roll);
  check_mpi(MPI_Request_free(&request), calling_the_roll);
}

std::optional<int> RollCall::take_signal(int tag) {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, channel_, &found, &status), calling_the_roll);
  if (found == 0) return std::nullopt;
  check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, tag, channel_, MPI_STATUS_IGNORE),
            calling_the_roll);
  return status.MPI_SOURCE;
}

std::set<int> RollCall::others_of(MPI_Comm among, int first, int count) const {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(among, &group), calling_the_roll);
  check_mpi(MPI_Comm_group(channel_, &world), calling_the_roll);
  std::vector<int> here(count);
  std::vector<int> there(count);
  std::iota(here.begin(), here.end(), first);
  check_mpi(MPI_Group_translate_ranks(group, count, here.data(), world, there.data()), calling_the_roll);
  check_mpi(MPI_Group_free(&group), calling_the_roll);
  check_mpi(MPI_Group_free(&world), calling_the_roll);
  std::erase(there, own_rank_);
  return {there.begin(), there.end()};
}

std::set<int> RollCall::silent_among(const std::set<int>& awaited) {
  std::set<int> ranks = awaited;
  while (take_signal(answer_tag)) {  // late answers to an earlier call
  }
  // Other teams hear the call too, or those that wait for this rank would report before it.
  for (int rank = 0; rank < std::ssize(hosts_); ++rank) {
    if (rank != own_rank_) signal_to(rank, call_tag);
  }
  poll_for(answer_seconds, [&] {
    answer();
    while (const std::optional<int> rank = take_signal(answer_tag)) ranks.erase(*rank);
    return ranks.empty();
  });
  return ranks;
}

std::string RollCall::verdict(const std::set<int>& silent) const {
  if (silent.empty()) return "all the ranks are waiting, so the network or a GPU has stopped or is stuck";
  std::vector<std::string> names;
  for (const int rank : silent) {
    if (names.size() < most_named) names.push_back(fmt::format("{} ({})", rank, hosts_.at(rank).data()));
  }
  if (silent.size() == 1) return fmt::format("rank {} has stopped or is stuck", names.front());
  const std::string more =
      silent.size() > most_named ? fmt::format(" and {} more", silent.size() - most_named) : "";
  return fmt::format("ranks {}{} have stopped or are stuck", fmt::join(names, ", "), more);
}

bool RollCall::call_is_fresh() const { return heard_ && heard_->age.seconds() < report_seconds; }

std::string RollCall::find_stalled_ranks(MPI_Comm among, int first, int count) {
  const auto leave_it_to_the_caller = [&] {
    poll_for(report_seconds, [&] {
      answer();
      return !call_is_fresh();
    });
    heard_.reset();
  };
  answer();
  if (call_is_fresh()) leave_it_to_the_caller();
  const std::set<int> silent = silent_among(others_of(among, first, count));
  if (call_is_fresh() && heard_->lowest_caller < own_rank_) leave_it_to_the_caller();
  return verdict(silent);
}

RollCall::RollCall(MPI_Comm all) {
  int size = 0;
  check_mpi(MPI_Comm_dup(all, &channel_), "starting");
  check_mpi(MPI_Comm_rank(channel_, &own_rank_), "starting");
  check_mpi(MPI_Comm_size(channel_, &size), "starting");
  HostName mine{};
  host_name().copy(mine.data(), mine.size() - 1);
  hosts_.resize(size);
  check_mpi(MPI_Allgather(mine.data(), sizeof mine, MPI_CHAR, hosts_.data(), sizeof mine, MPI_CHAR, channel_),
            "starting");
}

void RollCall::answer() {
  while (const std::optional<int> caller = take_signal(call_tag)) {
    signal_to(*caller, answer_tag);
    heard_ = Call{.lowest_caller = call_is_fresh() ? std::min(*caller, heard_->lowest_caller) : *caller};
  }
}

}  // namespace coppice
