#include "comm/mpi/mpi_comm.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "comm/mpi/mailbox.h"
#include "comm/mpi/packed_sums.h"
#include "comm/mpi/roll_call.h"
#include "comm/mpi/status.h"
#include "comm/polling.h"
#include "comm/transport.h"

namespace coppice {
namespace {

// MPI counts are ints, and its temporary buffers are as large as the message.
constexpr size_t piece_bytes = size_t{4} << 20;
// With fewer values than this for each rank, the number of messages matters more than their bytes.
constexpr size_t least_packed_per_rank = 256;

// Apart, so that a collective cannot take a message that was sent before it and is received after it.
constexpr int message_tag = 1;
constexpr int collective_tag = 2;
constexpr int mail_tag = 3;

// Calls work(data, count) for pieces that cover `values`.
template <class T, class Work>
void for_each_piece(std::span<T> values, const Work& work) {
  constexpr size_t most = piece_bytes / sizeof(T);
  for (size_t begin = 0; begin < values.size(); begin += most) {
    work(values.data() + begin, static_cast<int>(std::min(most, values.size() - begin)));
  }
}

// Takes the handle over.
std::unique_ptr<Transport> transport_of(MPI_Comm handle, std::shared_ptr<RollCall> roll_call);

// Of two ranks or more.
class MpiTransport final : public Transport {
 public:
  MpiTransport(MPI_Comm handle, std::shared_ptr<RollCall> roll_call)
      : handle_(handle), roll_call_(std::move(roll_call)), mailbox_(std::in_place, handle, mail_tag) {
    check_mpi(MPI_Comm_rank(handle, &rank), "finding this rank");
    check_mpi(MPI_Comm_size(handle, &size), "counting the ranks");
  }

  ~MpiTransport() override {
    mailbox_.reset();
    MPI_Comm_free(&handle_);  // nothing can be done here about a failure
  }

  void wait_until(const std::function<bool()>& done, const char* what) override {
    const auto done_or_progress = [&] {
      if (done()) return true;
      // MPI moves messages only inside its own calls.
      int arrived = 0;
      check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, handle_, &arrived, MPI_STATUS_IGNORE), what);
      return false;
    };
    wait_for(done_or_progress, what);
  }

  std::string find_stalled_ranks(int first, int count) override {
    return roll_call_->find_stalled_ranks(handle_, first, count);
  }

  int mpi_handle_number() const override { return MPI_Comm_c2f(handle_); }

  std::unique_ptr<Transport> split(std::optional<int> team) override {
    barrier();  // the split blocks, so a missing rank must be found before it
    MPI_Comm part = MPI_COMM_NULL;
    check_mpi(team ? MPI_Comm_split(handle_, *team, rank, &part)
                   : MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &part),
              team ? "forming teams" : "finding the ranks of this node");
    return transport_of(part, roll_call_);
  }

  void barrier() override {
    count_collective(0);
    finish(MPI_Ibarrier(handle_, new_request()), "a barrier");
  }

  void reduce(std::span<int64_t> values, Reduction reduction) override {
    const auto index = static_cast<size_t>(reduction);
    all_reduce(values, std::array{MPI_SUM, MPI_MAX, MPI_MIN}.at(index),
               std::array{"a sum", "a maximum", "a minimum"}.at(index));
  }

  void sum_ranges(std::span<int64_t> values, std::span<const std::vector<SumRange>> by_rank) override {
    count_reduction(values.size());
    packed().sum_ranges(values, by_rank, piece_bytes / sizeof(int64_t));
  }

  void broadcast(Bytes& bytes, int root) override {
    count_collective(rank == root ? bytes.size() : 0);
    uint64_t length = bytes.size();
    finish(MPI_Ibcast(&length, 1, MPI_UINT64_T, root, handle_, new_request()), "a broadcast");
    bytes.resize(length);
    traffic.gathered_bytes += std::ssize(bytes);
    start_broadcast(bytes, root);
    finish(MPI_SUCCESS, "a broadcast");
  }

  std::vector<Bytes> all_gather(std::span<const std::byte> mine) override {
    std::vector<Bytes> parts(size);
    parts[rank].assign(mine.begin(), mine.end());

    count_collective(mine.size());
    const uint64_t length = mine.size();
    std::vector<uint64_t> lengths(size);
    finish(MPI_Iallgather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, handle_, new_request()),
           "a gather");
    for (int source = 0; source < size; ++source) parts[source].resize(lengths[source]);

    const uint64_t total = std::reduce(lengths.begin(), lengths.end());
    traffic.gathered_bytes += static_cast<int64_t>(total);
    if (total <= piece_bytes) {
      gather_small(mine, parts);
    } else {
      for (int source = 0; source < size; ++source) start_broadcast(parts[source], source);
      finish(MPI_SUCCESS, "a gather");
    }
    return parts;
  }

  std::vector<Bytes> all_to_all(std::vector<Bytes> by_destination) override {
    count_collective(0);
    std::vector<uint64_t> lengths_out(size);
    std::vector<uint64_t> lengths_in(size);
    for (int peer = 0; peer < size; ++peer) lengths_out[peer] = by_destination[peer].size();
    finish(MPI_Ialltoall(lengths_out.data(), 1, MPI_UINT64_T, lengths_in.data(), 1, MPI_UINT64_T, handle_,
                         new_request()),
           "an all-to-all");

    std::vector<Bytes> by_source(size);
    by_source[rank] = std::move(by_destination[rank]);
    // Each rank starts with its own neighbours, so that they do not all turn to rank 0 at once.
    for (int distance = 1; distance < size; ++distance) {
      const int source = (rank + size - distance) % size;
      const int destination = (rank + distance) % size;
      by_source[source].resize(lengths_in[source]);
      start_receiving(by_source[source], source, collective_tag);
      start_sending(by_destination[destination], destination, collective_tag);
      traffic.exchanged_bytes += std::ssize(by_destination[destination]);
    }
    finish(MPI_SUCCESS, "an all-to-all");
    return by_source;
  }

  void send(std::span<const std::byte> bytes, int destination) override {
    const uint64_t length = bytes.size();
    check_mpi(MPI_Isend(&length, 1, MPI_UINT64_T, destination, message_tag, handle_, new_request()),
              "a send");
    start_sending(bytes, destination, message_tag);
    finish(MPI_SUCCESS, "a send");
  }

  Bytes receive(int source) override {
    uint64_t length = 0;
    finish(MPI_Irecv(&length, 1, MPI_UINT64_T, source, message_tag, handle_, new_request()), "a message");
    Bytes bytes(length);
    start_receiving(bytes, source, message_tag);
    finish(MPI_SUCCESS, "a message");
    return bytes;
  }

  void post(Bytes&& message, int destination) override {
    traffic.bytes += std::ssize(message);
    mailbox_->post(std::move(message), destination);
  }

  std::optional<Message> take_message() override {
    roll_call_->answer();  // an idle rank may make no other call
    return mailbox_->take();
  }

 private:
  template <class Done>
  void wait_for(const Done& done, const char* what) {
    const Stopwatch watch;
    const bool in_time = poll_for(timeout_seconds, done, [&] { roll_call_->answer(); });
    traffic.seconds += watch.seconds();
    if (!in_time) time_out(what, find_stalled_ranks(0, size));
  }

  // Where the next non-blocking call puts its request.
  MPI_Request* new_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  // Takes the status of the last non-blocking call, and waits for all that are under way.
  void finish(int status, const char* what) {
    check_mpi(status, what);
    const auto all_done = [&] {
      int done = 0;
      check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
                what);
      return done != 0;
    };
    wait_for(all_done, what);
    requests_.clear();
  }

  void count_collective(size_t bytes) {
    ++traffic.collectives;
    traffic.bytes += static_cast<int64_t>(bytes);
  }

  void deliver(std::span<const PackedSums::Mail> by_rank) {
    constexpr const char* what = "a sum";
    for (int distance = 1; distance < size; ++distance) {
      const int peer = (rank + distance) % size;
      const auto [message, room] = by_rank[peer];
      check_mpi(MPI_Irecv(room.data(), static_cast<int>(room.size()), MPI_BYTE, peer, collective_tag, handle_,
                          new_request()),
                what);
      check_mpi(MPI_Isend(message.data(), static_cast<int>(message.size()), MPI_BYTE, peer, collective_tag,
                          handle_, new_request()),
                what);
      traffic.bytes += std::ssize(message);
    }
    finish(MPI_SUCCESS, what);
  }

  PackedSums& packed() {
    if (!packed_sums_) packed_sums_.emplace(rank, size, [this](auto by_rank) { deliver(by_rank); });
    return *packed_sums_;
  }

  // Both ranks send at once and both reduce, where MPI_Iallreduce would reduce on one and then send back.
  void reduce_with_peer(int64_t* data, int count, MPI_Op op, const char* what) {
    const int peer = 1 - rank;
    if (std::ssize(scratch_) < count) scratch_.resize(count);
    check_mpi(MPI_Irecv(scratch_.data(), count, MPI_INT64_T, peer, collective_tag, handle_, new_request()),
              what);
    finish(MPI_Isend(data, count, MPI_INT64_T, peer, collective_tag, handle_, new_request()), what);
    check_mpi(MPI_Reduce_local(scratch_.data(), data, count, MPI_INT64_T, op), what);
  }

  void all_reduce(std::span<int64_t> values, MPI_Op op, const char* what) {
    count_reduction(values.size());
    for_each_piece(values, [&](int64_t* data, int count) {
      if (op == MPI_SUM && size <= most_ranks_in_pairs &&
          std::cmp_greater_equal(count / size, least_packed_per_rank)) {
        packed().sum({data, static_cast<size_t>(count)});
        return;
      }
      traffic.bytes += count * int64_t{sizeof(int64_t)};
      if (size == 2) {
        reduce_with_peer(data, count, op, what);
        return;
      }
      // Open MPI uses its bandwidth-optimal algorithm from four ranks on, and only out of place.
      const void* input = MPI_IN_PLACE;
      if (size >= 4) {
        scratch_.assign(data, data + count);
        input = scratch_.data();
      }
      finish(MPI_Iallreduce(input, data, count, MPI_INT64_T, op, handle_, new_request()), what);
    });
  }

  // All ranks know the size.
  void start_broadcast(std::span<std::byte> bytes, int root) {
    for_each_piece(bytes, [&](std::byte* data, int count) {
      check_mpi(MPI_Ibcast(data, count, MPI_BYTE, root, handle_, new_request()), "a broadcast");
    });
  }

  // Fills `parts`, which have their sizes and hold at most one piece together, in a single call.
  void gather_small(std::span<const std::byte> mine, std::vector<Bytes>& parts) {
    std::vector<int> counts(size);
    std::vector<int> starts(size);
    for (int source = 0; source < size; ++source) counts[source] = static_cast<int>(parts[source].size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    Bytes joined(starts.back() + counts.back());
    if (joined.empty()) return;
    finish(MPI_Iallgatherv(mine.data(), counts[rank], MPI_BYTE, joined.data(), counts.data(), starts.data(),
                           MPI_BYTE, handle_, new_request()),
           "a gather");
    for (int source = 0; source < size; ++source) {
      std::copy_n(joined.begin() + starts[source], counts[source], parts[source].begin());
    }
  }

  void start_sending(std::span<const std::byte> bytes, int destination, int tag) {
    traffic.bytes += std::ssize(bytes);
    for_each_piece(bytes, [&](const std::byte* data, int count) {
      check_mpi(MPI_Isend(data, count, MPI_BYTE, destination, tag, handle_, new_request()), "a send");
    });
  }

  void start_receiving(std::span<std::byte> bytes, int source, int tag) {
    for_each_piece(bytes, [&](std::byte* data, int count) {
      check_mpi(MPI_Irecv(data, count, MPI_BYTE, source, tag, handle_, new_request()), "a receive");
    });
  }

  MPI_Comm handle_;
  std::shared_ptr<RollCall> roll_call_;
  std::optional<Mailbox> mailbox_;
  std::vector<MPI_Request> requests_;
  std::vector<int64_t> scratch_;
  std::optional<PackedSums> packed_sums_;
};

std::unique_ptr<Transport> transport_of(MPI_Comm handle, std::shared_ptr<RollCall> roll_call) {
  int size = 0;
  check_mpi(MPI_Comm_size(handle, &size), "counting the ranks");
  if (size > 1) return std::make_unique<MpiTransport>(handle, std::move(roll_call));
  MPI_Comm_free(&handle);
  return std::make_unique<Transport>();
}

}  // namespace

Comm comm_of(MPI_Comm handle) {
  MPI_Comm own = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(handle, &own), "starting");
  check_mpi(MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN), "starting");
  return Comm(transport_of(own, std::make_shared<RollCall>(own)));
}

}  // namespace coppice
