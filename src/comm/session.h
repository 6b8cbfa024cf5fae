// MPI's start and end, and the two ways that a job ends on an error.
#pragma once

namespace coppice {

// Whether mpirun or srun started this process.
bool started_by_launcher();

// One per process, around all use of Comm::world.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  // For a rank that holds an InputError: whether all ranks make this call within a few seconds. If so they
  // can leave in order; if not, the caller prints its message and aborts.
  bool all_ranks_failed();

  // Ends every rank at once.
  [[noreturn]] static void abort(int exit_status);
};

}  // namespace coppice
