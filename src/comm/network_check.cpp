#include "comm/network_check.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/stopwatch.h"

namespace coppice {
namespace {

// Beyond the size up to which MPI sends without asking, as large messages take another path.
constexpr size_t large_bytes = size_t{1} << 20;

Bytes pattern(size_t size, int from, int to) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>((i + 31 * from + 7 * to) % 251);
  return bytes;
}

bool reductions_work(Comm& comm) {
  constexpr int64_t beyond_32_bits = int64_t{1} << 40;
  const int64_t ranks = comm.size();
  std::vector<int64_t> values(large_bytes / sizeof(int64_t));
  std::iota(values.begin(), values.end(), beyond_32_bits + comm.rank());
  comm.sum(values);
  const int64_t largest = comm.max(comm.rank());
  const int64_t smallest = comm.min(-comm.rank());
  bool right = largest == ranks - 1 && smallest == 1 - ranks;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    right = right && values[i] == ranks * (beyond_32_bits + i) + ranks * (ranks - 1) / 2;
  }
  return right;
}

bool broadcast_works(Comm& comm) {
  const Bytes expected = pattern(large_bytes, 0, 0);
  Bytes bytes = comm.is_root() ? expected : Bytes();
  comm.broadcast(bytes);
  return bytes == expected;
}

bool gather_works(Comm& comm) {
  const std::vector<Bytes> parts = comm.all_gather(pattern(64, comm.rank(), 0));
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (parts[rank] != pattern(64, rank, 0)) return false;
  }
  return true;
}

// It also opens the connection of every pair of ranks.
bool all_to_all_works(Comm& comm) {
  const size_t size = large_bytes / comm.size() + 1;
  std::vector<Bytes> parts(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) parts[rank] = pattern(size, comm.rank(), rank);
  parts = comm.all_to_all(std::move(parts));
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (parts[rank] != pattern(size, rank, comm.rank())) return false;
  }
  return true;
}

bool posting_works(Comm& comm) {
  const int next = (comm.rank() + 1) % comm.size();
  comm.post(pattern(large_bytes, comm.rank(), next), next);
  std::optional<Message> message;
  comm.wait_until([&] { return (message = comm.take_message()).has_value(); }, "a message");
  return message->bytes == pattern(large_bytes, message->source, comm.rank());
}

double median_seconds(Comm& comm, const std::function<void()>& work) {
  constexpr double budget_seconds = 0.15;
  work();  // the first sets up connections and buffers
  comm.barrier();
  Stopwatch watch;
  work();
  const int64_t repeats =
      comm.min(static_cast<int64_t>(std::clamp(budget_seconds / watch.lap(), 3.0, 501.0)));
  std::vector<double> seconds(repeats);
  watch.lap();
  for (double& one : seconds) {
    work();
    one = watch.lap();
  }
  std::ranges::nth_element(seconds, seconds.begin() + repeats / 2);
  return static_cast<double>(comm.max(static_cast<int64_t>(seconds[repeats / 2] * 1e9))) / 1e9;
}

}  // namespace

std::vector<std::string> failed_collectives(Comm& comm) {
  std::vector<std::string> failed;
  const auto attempt = [&](const char* name, bool (*works)(Comm&)) {
    if (comm.min(works(comm) ? 1 : 0) == 0) failed.emplace_back(name);
  };
  attempt("allreduce", reductions_work);
  attempt("broadcast", broadcast_works);
  attempt("allgather", gather_works);
  attempt("all-to-all", all_to_all_works);
  attempt("send", posting_works);
  return failed;
}

std::vector<double> time_sums(Comm& comm, const std::function<void(int64_t)>& sum) {
  std::vector<double> seconds;
  seconds.reserve(timed_sum_bytes.size());
  for (const int64_t bytes : timed_sum_bytes)
    seconds.push_back(median_seconds(comm, [&] { sum(bytes / 8); }));
  return seconds;
}

}  // namespace coppice
