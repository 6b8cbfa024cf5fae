// Lends MPI's handle to a library that communicates by itself, such as parallel HDF5.
#pragma once

#include <mpi.h>

#include "comm/comm.h"

namespace coppice {

// Collective. It waits for all ranks first, because the library's own waits have no deadline. The handle
// lasts as long as `comm`, and is not to be freed. That of Comm::alone is MPI_COMM_SELF.
inline MPI_Comm borrow_mpi_handle(Comm& comm) {
  comm.barrier();
  return comm.size() == 1 ? MPI_COMM_SELF : MPI_Comm_f2c(comm.mpi_handle_number());
}

}  // namespace coppice
