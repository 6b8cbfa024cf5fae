// What carries a communicator's traffic. The base class is one rank alone, and comm/mpi has the one for many.
#pragma once

#include <deque>

#include "comm/comm.h"

namespace coppice {

enum class Reduction : uint8_t { sum, max, min };

// Each call is that of Comm with the same name.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual void wait_until(const std::function<bool()>& done, const char* what);
  virtual std::string find_stalled_ranks(int /*first*/, int /*count*/) {
    return "it has stopped or is stuck";
  }
  virtual int mpi_handle_number() const { return 0; }

  // Without a team, by node.
  virtual std::unique_ptr<Transport> split(std::optional<int> /*team*/) {
    return std::make_unique<Transport>();
  }

  virtual void barrier() {}
  virtual void reduce(std::span<int64_t> /*values*/, Reduction /*reduction*/) {}
  virtual void sum_ranges(std::span<int64_t> /*values*/, std::span<const std::vector<SumRange>> /*by_rank*/) {
  }
  virtual void broadcast(Bytes& /*bytes*/, int /*root*/) {}
  virtual std::vector<Bytes> all_gather(std::span<const std::byte> mine) {
    return {{mine.begin(), mine.end()}};
  }
  virtual std::vector<Bytes> all_to_all(std::vector<Bytes> by_destination) { return by_destination; }

  // With another rank, which Comm has checked.
  virtual void send(std::span<const std::byte> /*bytes*/, int /*destination*/) {}
  virtual Bytes receive(int /*source*/) { return {}; }
  virtual void post(Bytes&& /*message*/, int /*destination*/) {}
  virtual std::optional<Message> take_message() { return std::nullopt; }

  [[noreturn]] void time_out(const char* what, const std::string& who) const;

  void count_reduction(size_t values) {
    ++traffic.collectives;
    traffic.summed_bytes += static_cast<int64_t>(values * sizeof(int64_t));
  }

  int rank = 0;
  int size = 1;
  double timeout_seconds = 30 * 60;
  Traffic traffic;
  DeviceReducer* device_reducer = nullptr;
  std::deque<Message> to_self;
};

}  // namespace coppice
