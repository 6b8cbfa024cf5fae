// Messages on their way between the ranks of one communicator.
#pragma once

#include <mpi.h>

#include <deque>
#include <list>
#include <map>

#include "comm/comm.h"

namespace coppice {

// No call waits. A message travels as full pieces and then a short one, which may be empty.
class Mailbox {
 public:
  Mailbox(MPI_Comm handle, int tag) : handle_(handle), tag_(tag) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  void post(Bytes message, int destination);
  std::optional<Message> take();

 private:
  struct Transfer {
    Bytes bytes;
    std::vector<MPI_Request> requests;

    bool is_done();
  };

  struct Sender {
    std::list<Transfer> pieces;  // under way, oldest first
    Bytes joined;
  };

  void start_receiving();
  void finish_receiving();

  MPI_Comm handle_;
  int tag_;
  std::list<Transfer> outgoing_;
  std::map<int, Sender> incoming_;
  std::deque<Message> arrived_;
};

}  // namespace coppice
