#include "comm/session.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "comm/mpi_status.h"
#include "comm/patience.h"

namespace coppice {
namespace {

constexpr double failure_grace_seconds = 5;

// Ranks that have failed meet here, where no collective of a rank that has not can be mistaken for theirs.
MPI_Comm failure_channel = MPI_COMM_NULL;

// A lone process needs neither Open MPI's helper daemon nor a search for network cards and other
// devices, which take most of a short job's time. The user's own settings win.
void prefer_quick_lone_start() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
  setenv("HWLOC_COMPONENTS", "-opencl,-gl,-pci,-linuxio", 0);
}

}  // namespace

bool started_by_launcher() {
  constexpr std::array variables = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_FD",
                                    "SLURM_STEP_ID"};
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

MpiSession::MpiSession() {
  if (!started_by_launcher()) prefer_quick_lone_start();
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "starting");
  if (provided < MPI_THREAD_FUNNELED) {
    throw std::runtime_error("this MPI library does not allow threads; use one with MPI_THREAD_FUNNELED");
  }
  check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "starting");
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &failure_channel), "starting");
}

MpiSession::~MpiSession() {
  // The results are on disk by now, so a failure is worth a line but not the exit status.
  if (MPI_Comm_free(&failure_channel) != MPI_SUCCESS || MPI_Finalize() != MPI_SUCCESS) {
    std::fputs("warning: MPI did not shut down cleanly\n", stderr);
  }
}

bool MpiSession::all_ranks_failed() {
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Ibarrier(failure_channel, &request) != MPI_SUCCESS) return false;
  int done = 0;
  poll_for(failure_grace_seconds,
           [&] { return MPI_Test(&request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0; });
  return done != 0;
}

void MpiSession::abort(int exit_status) {
  std::fflush(nullptr);
  int started = 0;
  int ended = 0;
  int ranks = 1;
  const bool live = MPI_Initialized(&started) == MPI_SUCCESS && started != 0 &&
                    MPI_Finalized(&ended) == MPI_SUCCESS && ended == 0;
  // A lone rank has nobody to stop, and is spared MPI's banner.
  if (live && MPI_Comm_size(MPI_COMM_WORLD, &ranks) == MPI_SUCCESS && ranks > 1) {
    MPI_Abort(MPI_COMM_WORLD, exit_status);
  }
  std::_Exit(exit_status);
}

}  // namespace coppice
