#include "comm/mpi/mailbox.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "comm/mpi/status.h"

namespace coppice {
namespace {

constexpr size_t mail_piece_bytes = size_t{4} << 20;
constexpr const char* mail = "a message";

}  // namespace

bool Mailbox::Transfer::is_done() {
  int done = 0;
  check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE),
            mail);
  return done != 0;
}

// MPI may still use the buffers of unfinished transfers, so they stay until the process ends.
Mailbox::~Mailbox() {
  for (auto& sender : incoming_) outgoing_.splice(outgoing_.end(), sender.second.pieces);
  for (Transfer& transfer : outgoing_) {
    for (MPI_Request& request : transfer.requests) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }
  if (!outgoing_.empty()) std::ignore = new (std::nothrow) std::list<Transfer>(std::move(outgoing_));
}

void Mailbox::post(Bytes message, int destination) {
  Transfer& transfer = outgoing_.emplace_back();
  transfer.bytes = std::move(message);
  for (size_t begin = 0; begin <= transfer.bytes.size(); begin += mail_piece_bytes) {
    const auto count = static_cast<int>(std::min(mail_piece_bytes, transfer.bytes.size() - begin));
    check_mpi(MPI_Isend(transfer.bytes.data() + begin, count, MPI_BYTE, destination, tag_, handle_,
                        &transfer.requests.emplace_back()),
              mail);
  }
  while (!outgoing_.empty() && outgoing_.front().is_done()) outgoing_.pop_front();
}

std::optional<Message> Mailbox::take() {
  if (arrived_.empty()) {
    while (!outgoing_.empty() && outgoing_.front().is_done()) outgoing_.pop_front();
    start_receiving();
    finish_receiving();
  }
  if (arrived_.empty()) return std::nullopt;
  Message message = std::move(arrived_.front());
  arrived_.pop_front();
  return message;
}

void Mailbox::start_receiving() {
  // A probe that finds nothing may itself bring a message in, so only the second in a row counts.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    check_mpi(MPI_Improbe(MPI_ANY_SOURCE, tag_, handle_, &found, &message, &status), mail);
    misses = found == 0 ? misses + 1 : 0;
    if (found == 0) continue;
    int count = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &count), mail);
    Transfer& piece = incoming_[status.MPI_SOURCE].pieces.emplace_back();
    piece.bytes.resize(count);
    check_mpi(MPI_Imrecv(piece.bytes.data(), count, MPI_BYTE, &message, &piece.requests.emplace_back()),
              mail);
  }
}

void Mailbox::finish_receiving() {
  for (auto& [source, sender] : incoming_) {
    while (!sender.pieces.empty() && sender.pieces.front().is_done()) {
      const Bytes& piece = sender.pieces.front().bytes;
      sender.joined.insert(sender.joined.end(), piece.begin(), piece.end());
      if (piece.size() < mail_piece_bytes) arrived_.push_back({source, std::exchange(sender.joined, {})});
      sender.pieces.pop_front();
    }
  }
  std::erase_if(incoming_,
                [](const auto& entry) { return entry.second.pieces.empty() && entry.second.joined.empty(); });
}

}  // namespace coppice
