#include "comm/mpi/session.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "base/error.h"
#include "comm/launcher.h"
#include "comm/mpi/status.h"
#include "comm/polling.h"

namespace coppice {
namespace {

constexpr double failure_grace_seconds = 5;

// Ranks that have failed meet here, where no collective of a rank that has not can be mistaken for theirs.
MPI_Comm failure_channel = MPI_COMM_NULL;

// A lone process needs neither Open MPI's helper daemon nor a search for network cards and other
// devices, which take most of a short job's time. The user's own settings win.
void prefer_quick_lone_start() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  // Lone processes would all share one such folder, and one that ends removes it under one that starts.
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
  setenv("HWLOC_COMPONENTS", "-opencl,-gl,-pci,-linuxio", 0);
}

// In a Slurm step without wiring, such as an interactive shell, Open MPI 4 would abort with advice that
// misleads.
void hide_slurm_step() {
#ifdef OPEN_MPI
  unsetenv("SLURM_STEP_ID");
#endif
}

}  // namespace

std::string mpi_library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "asking for its version");
  std::string version = text.data();
  std::ranges::replace(version, '\t', ' ');
  return version.substr(0, version.find_first_of(",\n"));
}

MpiSession::MpiSession() {
  const char* const step_id = std::getenv("SLURM_STEP_ID");
  const std::string step = step_id != nullptr ? step_id : "";
  if (!launcher_offers_wiring()) {
    prefer_quick_lone_start();
    hide_slurm_step();
  }
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "starting");
  if (!step.empty()) setenv("SLURM_STEP_ID", step.c_str(), 1);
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

void MpiSession::check_ranks_are_connected() const {
  int ranks = 0;
  check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &ranks), "counting the ranks");
  if (ranks > 1 || copies_started() <= 1) return;
  throw InputError(
      "{} copies of coppice were started, but MPI did not connect them, so each would do the whole job; "
      "launch "
      "with srun --mpi=pmix (srun --mpi=list shows the choices), or with the mpirun of {}",
      copies_started(), mpi_library_version());
}

bool MpiSession::all_ranks_end_with(int exit_status) {
  static std::array<int, 2> extremes;  // MPI may write it after the wait is given up
  extremes = {exit_status, -exit_status};
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Iallreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT, MPI_MAX, failure_channel, &request) !=
      MPI_SUCCESS) {
    return false;
  }
  int done = 0;
  poll_for(failure_grace_seconds,
           [&] { return MPI_Test(&request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0; });
  return done != 0 && extremes[0] == -extremes[1];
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
