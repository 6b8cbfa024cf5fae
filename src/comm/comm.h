// The ranks of a job and what they say to each other. Every wait is polled against a deadline.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/api/backend.h"

namespace coppice {

using Bytes = std::vector<std::byte>;

struct Message {
  int source = 0;
  Bytes bytes;
};

struct Traffic {
  int64_t collectives = 0;
  int64_t bytes = 0;            // that this rank put in for other ranks
  double seconds = 0;           // waiting included
  int64_t summed_bytes = 0;     // of the buffers that were reduced, before any packing
  int64_t gathered_bytes = 0;   // that gathers and broadcasts left on this rank
  int64_t exchanged_bytes = 0;  // that this rank sent in all-to-alls

  Traffic operator+(const Traffic& other) const {
    return {collectives + other.collectives,
            bytes + other.bytes,
            seconds + other.seconds,
            summed_bytes + other.summed_bytes,
            gathered_bytes + other.gathered_bytes,
            exchanged_bytes + other.exchanged_bytes};
  }
};

// Among more ranks than this, a message from each to each costs more than the bytes that it can save.
inline constexpr int most_ranks_in_pairs = 64;

// The elements [begin, begin + size) of a buffer.
struct SumRange {
  int64_t begin = 0;
  int64_t size = 0;
};

// Sums device buffers over the ranks, in stream order.
class DeviceReducer {
 public:
  DeviceReducer() = default;
  DeviceReducer(const DeviceReducer&) = delete;
  DeviceReducer& operator=(const DeviceReducer&) = delete;
  virtual ~DeviceReducer() = default;
  virtual void sum(Ints values) = 0;
};

class Transport;

// Unless a comment says otherwise every call is collective, takes buffers of any size, and is made by the
// thread that started MPI.
class Comm {
 public:
  static Comm alone();  // one rank and no MPI: any thread may make and use one
  explicit Comm(std::unique_ptr<Transport> transport);
  Comm(Comm&&) noexcept;
  Comm& operator=(Comm&&) noexcept;
  ~Comm();

  // Not collective.
  int rank() const;
  int size() const;
  bool is_root() const { return rank() == 0; }
  const Traffic& traffic() const;
  void set_device_reducer(DeviceReducer* reducer);  // it outlives the calls to sum(Ints)
  void set_timeout_seconds(double seconds);         // of each wait; 30 minutes until set
  // Returns once `done` says so. Keeps MPI moving meanwhile, and throws, naming `what`, at the deadline.
  void wait_until(const std::function<bool()>& done, const char* what);
  // For a rank that has waited in vain for messages from these. Finds out which are stalled, and throws.
  [[noreturn]] void give_up_on(int first_rank, int ranks, const char* what);
  int mpi_handle_number() const;  // for borrow_mpi_handle

  // The ranks that give the same `team`, in their order here. It has this one's timeout, and no device
  // reducer.
  Comm split(std::optional<int> team);
  Comm same_node() { return split(std::nullopt); }  // the ranks that share this one's memory

  void barrier();
  void sum(Ints values);  // in host or device memory
  void sum(std::span<int64_t> values);
  void max(std::span<int64_t> values);
  void min(std::span<int64_t> values);
  int64_t sum(int64_t value);
  int64_t max(int64_t value);
  int64_t min(int64_t value);
  // A reduce-scatter: each rank gets the sums in its own ranges, and keeps its other values. Those of
  // different ranks may overlap. Each rank sends to each.
  void sum_ranges(std::span<int64_t> values, std::span<const std::vector<SumRange>> by_rank);

  void broadcast(Bytes& bytes, int root = 0);
  void broadcast(std::string& text, int root = 0);
  std::vector<Bytes> all_gather(std::span<const std::byte> mine);    // by rank
  std::vector<Bytes> all_to_all(std::vector<Bytes> by_destination);  // returns by source

  // Between two ranks; messages arrive in order.
  void send(std::span<const std::byte> bytes, int destination);
  Bytes receive(int source);

  // Posted messages are apart from all other traffic. `post` does not wait for the receiver, and
  // `take_message` returns at once, with any sender's oldest. Neither is collective, and a rank may write to
  // itself. A message may get no further while its sender makes no call that communicates; `take_message` is
  // such a call.
  void post(Bytes message, int destination);
  std::optional<Message> take_message();

  // Runs `work`, which must not communicate. If it throws InputError on any rank, all ranks throw that of
  // the lowest.
  void agree(const std::function<void()>& work);

 private:
  int other_rank(int peer) const;

  std::unique_ptr<Transport> transport_;
};

}  // namespace coppice
