// Turns a failed MPI call into an exception. For use inside src/comm only.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <array>
#include <stdexcept>

namespace coppice {

inline void check_mpi(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  const bool described = MPI_Error_string(status, text.data(), &length) == MPI_SUCCESS;
  throw std::runtime_error(fmt::format("MPI failed in {}: {} (status {})", what,
                                       described ? text.data() : "unknown error", status));
}

}  // namespace coppice
