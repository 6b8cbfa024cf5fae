// Communicators over MPI.
#pragma once

#include <mpi.h>

#include "comm/comm.h"

namespace coppice {

// Collective. The result works on a duplicate, so its traffic never meets the caller's, and it must end
// before MPI does. MPI needs MPI_THREAD_FUNNELED.
Comm comm_of(MPI_Comm handle);

inline Comm world_comm() { return comm_of(MPI_COMM_WORLD); }

// For a library that communicates by itself, such as parallel HDF5. Collective: it waits for all ranks first,
// because the library's own waits have no deadline. The handle lasts as long as `comm`, and is not to be
// freed.
inline MPI_Comm borrow_mpi_handle(Comm& comm) {
  comm.barrier();
  return comm.size() == 1 ? MPI_COMM_SELF : MPI_Comm_f2c(comm.mpi_handle_number());
}

}  // namespace coppice
