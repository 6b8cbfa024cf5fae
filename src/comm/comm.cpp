#include "comm/comm.h"

#include <fmt/core.h>

#include "base/error.h"
#include "comm/polling.h"
#include "comm/transport.h"

namespace coppice {

void Transport::wait_until(const std::function<bool()>& done, const char* what) {
  const Stopwatch watch;
  const bool in_time = poll_for(timeout_seconds, done);
  traffic.seconds += watch.seconds();
  if (!in_time) time_out(what, find_stalled_ranks(0, size));
}

void Transport::time_out(const char* what, const std::string& who) const {
  throw std::runtime_error(
      fmt::format("waited {:g} s for {}: {}. If it is only slow, raise run.collective_timeout",
                  timeout_seconds, what, who));
}

Comm::Comm(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}
Comm::Comm(Comm&&) noexcept = default;
Comm& Comm::operator=(Comm&&) noexcept = default;
Comm::~Comm() = default;

Comm Comm::alone() { return Comm(std::make_unique<Transport>()); }

int Comm::rank() const { return transport_->rank; }
int Comm::size() const { return transport_->size; }
const Traffic& Comm::traffic() const { return transport_->traffic; }
void Comm::set_device_reducer(DeviceReducer* reducer) { transport_->device_reducer = reducer; }
void Comm::set_timeout_seconds(double seconds) { transport_->timeout_seconds = seconds; }
int Comm::mpi_handle_number() const { return transport_->mpi_handle_number(); }

void Comm::wait_until(const std::function<bool()>& done, const char* what) {
  transport_->wait_until(done, what);
}

void Comm::give_up_on(int first_rank, int ranks, const char* what) {
  transport_->time_out(what, transport_->find_stalled_ranks(first_rank, ranks));
}

Comm Comm::split(std::optional<int> team) {
  Comm part(transport_->split(team));
  part.set_timeout_seconds(transport_->timeout_seconds);
  return part;
}

void Comm::barrier() { transport_->barrier(); }

void Comm::sum(Ints values) {
  if (size() == 1) return;
  if (!values.on_device) {
    sum(std::span(values.data, static_cast<size_t>(values.size)));
    return;
  }
  if (transport_->device_reducer == nullptr)
    throw std::logic_error("a sum in device memory needs a DeviceReducer");
  transport_->count_reduction(values.size);
  transport_->traffic.bytes += values.size * int64_t{sizeof(int64_t)};
  // The reducer may call back into wait_until, whose time must not count twice.
  const double seconds_before = transport_->traffic.seconds;
  const Stopwatch watch;
  transport_->device_reducer->sum(values);
  transport_->traffic.seconds = seconds_before + watch.seconds();
}

void Comm::sum(std::span<int64_t> values) { transport_->reduce(values, Reduction::sum); }
void Comm::max(std::span<int64_t> values) { transport_->reduce(values, Reduction::max); }
void Comm::min(std::span<int64_t> values) { transport_->reduce(values, Reduction::min); }

int64_t Comm::sum(int64_t value) {
  sum(std::span(&value, 1));
  return value;
}

int64_t Comm::max(int64_t value) {
  max(std::span(&value, 1));
  return value;
}

int64_t Comm::min(int64_t value) {
  min(std::span(&value, 1));
  return value;
}

void Comm::sum_ranges(std::span<int64_t> values, std::span<const std::vector<SumRange>> by_rank) {
  transport_->sum_ranges(values, by_rank);
}

void Comm::broadcast(Bytes& bytes, int root) { transport_->broadcast(bytes, root); }

void Comm::broadcast(std::string& text, int root) {
  if (size() == 1) return;
  const auto own = std::as_bytes(std::span(text));
  Bytes bytes(own.begin(), own.end());
  broadcast(bytes, root);
  text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

std::vector<Bytes> Comm::all_gather(std::span<const std::byte> mine) { return transport_->all_gather(mine); }

std::vector<Bytes> Comm::all_to_all(std::vector<Bytes> by_destination) {
  if (std::ssize(by_destination) != size())
    throw std::logic_error("an all-to-all needs one message per rank");
  return transport_->all_to_all(std::move(by_destination));
}

int Comm::other_rank(int peer) const {
  if (peer >= 0 && peer < size() && peer != rank()) return peer;
  throw std::logic_error(
      fmt::format("rank {} of {} cannot exchange a message with rank {}", rank(), size(), peer));
}

void Comm::send(std::span<const std::byte> bytes, int destination) {
  transport_->send(bytes, other_rank(destination));
}
Bytes Comm::receive(int source) { return transport_->receive(other_rank(source)); }

void Comm::post(Bytes message, int destination) {
  if (destination == rank()) {
    transport_->to_self.push_back({destination, std::move(message)});
  } else {
    transport_->post(std::move(message), other_rank(destination));
  }
}

std::optional<Message> Comm::take_message() {
  std::deque<Message>& own = transport_->to_self;
  if (own.empty()) return transport_->take_message();
  Message message = std::move(own.front());
  own.pop_front();
  return message;
}

void Comm::agree(const std::function<void()>& work) {
  std::optional<std::string> failure;
  try {
    work();
  } catch (const InputError& error) {
    failure = error.what();
  }
  const int64_t first_failed = min(failure ? rank() : size());
  if (first_failed == size()) return;
  std::string message = failure.value_or("");
  broadcast(message, static_cast<int>(first_failed));
  throw InputError("{}", message);
}

}  // namespace coppice
