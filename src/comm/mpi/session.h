// MPI's start and end, and the two ways that a job ends on an error.
#pragma once

#include <string>

namespace coppice {

// Such as "Open MPI v4.1.4".
std::string mpi_library_version();

// One per process, for a program that starts MPI for coppice alone.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  // Throws InputError if this is one of several copies that a launcher started and did not connect.
  void check_ranks_are_connected() const;

  // Whether all ranks make this call, with this status, within a few seconds. If so they can leave in order;
  // if not, the caller prints its message and aborts.
  bool all_ranks_end_with(int exit_status);

  // Ends every rank at once.
  [[noreturn]] static void abort(int exit_status);
};

}  // namespace coppice
