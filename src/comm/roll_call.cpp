#include "comm/roll_call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "comm/mpi_status.h"
#include "comm/patience.h"
#include "comm/session.h"
#include "comm/stalled_ranks.h"

namespace coppice {
namespace {

constexpr int call_tag = 1;
constexpr int answer_tag = 2;
constexpr double answer_seconds = 2;
constexpr double report_seconds = 8;  // for the caller to hear the answers, leave NCCL and print
constexpr size_t most_named = 8;
constexpr const char* what = "a roll call";

using HostName = std::array<char, 64>;

struct Call {
  int lowest_caller = 0;
  Stopwatch age;
};

MPI_Comm channel = MPI_COMM_NULL;
int own_rank = 0;
std::vector<HostName> hosts;
std::optional<Call> heard;

void signal_to(int rank, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, channel, &request), what);
  check_mpi(MPI_Request_free(&request), what);
}

// Returns the sender.
std::optional<int> take_signal(int tag) {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, channel, &found, &status), what);
  if (found == 0) return std::nullopt;
  check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, tag, channel, MPI_STATUS_IGNORE), what);
  return status.MPI_SOURCE;
}

std::set<int> other_world_ranks(MPI_Comm among) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  int size = 0;
  check_mpi(MPI_Comm_group(among, &group), what);
  check_mpi(MPI_Comm_group(channel, &world), what);
  check_mpi(MPI_Group_size(group, &size), what);
  std::vector<int> here(size);
  std::vector<int> there(size);
  std::iota(here.begin(), here.end(), 0);
  check_mpi(MPI_Group_translate_ranks(group, size, here.data(), world, there.data()), what);
  check_mpi(MPI_Group_free(&group), what);
  check_mpi(MPI_Group_free(&world), what);
  std::erase(there, own_rank);
  return {there.begin(), there.end()};
}

std::set<int> silent_among(const std::set<int>& asked) {
  std::set<int> ranks(asked.begin(), asked.end());
  while (take_signal(answer_tag)) {  // late answers to an earlier call
  }
  // Other teams hear the call too, or those that wait for this rank would report before it.
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    if (rank != own_rank) signal_to(rank, call_tag);
  }
  poll_for(answer_seconds, [&] {
    answer_roll_call();
    while (const std::optional<int> rank = take_signal(answer_tag)) ranks.erase(*rank);
    return ranks.empty();
  });
  return ranks;
}

std::string verdict(const std::set<int>& silent) {
  if (silent.empty()) return "all the ranks are waiting, so the network or a GPU has stopped or is stuck";
  std::vector<std::string> names;
  for (const int rank : silent) {
    if (names.size() < most_named) names.push_back(fmt::format("{} ({})", rank, host_of_rank(rank)));
  }
  if (silent.size() == 1) return fmt::format("rank {} has stopped or is stuck", names.front());
  const std::string more =
      silent.size() > most_named ? fmt::format(" and {} more", silent.size() - most_named) : "";
  return fmt::format("ranks {}{} have stopped or are stuck", fmt::join(names, ", "), more);
}

bool call_is_fresh() { return heard && heard->age.seconds() < report_seconds; }

std::string call_the_roll(const std::set<int>& ranks) {
  const auto leave_it_to_the_caller = [] {
    poll_for(report_seconds, [] {
      answer_roll_call();
      return !call_is_fresh();
    });
    heard.reset();
  };
  answer_roll_call();
  if (call_is_fresh()) leave_it_to_the_caller();
  const std::set<int> silent = silent_among(ranks);
  if (call_is_fresh() && heard->lowest_caller < own_rank) leave_it_to_the_caller();
  return verdict(silent);
}

}  // namespace

std::string host_of_rank(int world_rank) { return hosts.at(world_rank).data(); }

void open_roll_call() {
  int size = 0;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &channel), "starting");
  check_mpi(MPI_Comm_rank(channel, &own_rank), "starting");
  check_mpi(MPI_Comm_size(channel, &size), "starting");
  HostName mine{};
  host_name().copy(mine.data(), mine.size() - 1);
  hosts.resize(size);
  check_mpi(MPI_Allgather(mine.data(), sizeof mine, MPI_CHAR, hosts.data(), sizeof mine, MPI_CHAR, channel),
            "starting");
}

void close_roll_call() { MPI_Comm_free(&channel); }

void answer_roll_call() {
  while (const std::optional<int> caller = take_signal(call_tag)) {
    signal_to(*caller, answer_tag);
    heard = Call{.lowest_caller = call_is_fresh() ? std::min(*caller, heard->lowest_caller) : *caller};
  }
}

std::string find_stalled_ranks(MPI_Comm among) { return call_the_roll(other_world_ranks(among)); }

std::string find_stalled_ranks(int first_rank, int ranks) {
  std::set<int> team;
  for (int rank = first_rank; rank < first_rank + ranks; ++rank) team.insert(rank);
  return call_the_roll(team);
}

}  // namespace coppice
