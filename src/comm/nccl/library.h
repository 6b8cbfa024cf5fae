// NCCL, loaded when first needed, so that the program starts on a machine without it.
#pragma once

#include <nccl.h>

namespace coppice {

struct NcclLibrary {
  decltype(&ncclGetVersion) version;
  decltype(&ncclGetErrorString) error_string;
  decltype(&ncclGetLastError) last_error;
  decltype(&ncclGetUniqueId) unique_id;
  decltype(&ncclCommInitRankConfig) init_rank;
  decltype(&ncclCommGetAsyncError) async_error;
  decltype(&ncclAllReduce) all_reduce;
  decltype(&ncclCommFinalize) finalize;
  decltype(&ncclCommDestroy) destroy;
  decltype(&ncclCommAbort) abort;
};

// Throws NcclError if it is missing or too old.
const NcclLibrary& nccl();

}  // namespace coppice
