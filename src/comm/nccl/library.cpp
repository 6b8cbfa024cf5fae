#include "comm/nccl/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "comm/nccl/reducer.h"

namespace coppice {
namespace {

// Before 2.19, polling a communicator does not wind up the call that was in progress on it.
constexpr int oldest_nccl = 21900;
static_assert(NCCL_VERSION_CODE >= oldest_nccl, "nccl.h must be of NCCL 2.19 or later; set NCCL_ROOT");

template <class Function>
void bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw NcclError(fmt::format("{} has no {}; NCCL 2.19 or later is needed", COPPICE_NCCL_LIBRARY, name));
  }
}

// It is never unloaded: its threads and exit handlers live as long as the process.
NcclLibrary load() {
  void* library = dlopen(COPPICE_NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw NcclError(
        fmt::format("several GPUs need NCCL, whose folder must be in LD_LIBRARY_PATH ({})", dlerror()));
  }
  NcclLibrary calls{};
  bind(library, "ncclGetVersion", calls.version);
  if (int version = 0; calls.version(&version) != ncclSuccess || version < oldest_nccl)
    throw NcclError(fmt::format("{} is too old; NCCL 2.19 or later is needed", COPPICE_NCCL_LIBRARY));
  bind(library, "ncclGetErrorString", calls.error_string);
  bind(library, "ncclGetLastError", calls.last_error);
  bind(library, "ncclGetUniqueId", calls.unique_id);
  bind(library, "ncclCommInitRankConfig", calls.init_rank);
  bind(library, "ncclCommGetAsyncError", calls.async_error);
  bind(library, "ncclAllReduce", calls.all_reduce);
  bind(library, "ncclCommFinalize", calls.finalize);
  bind(library, "ncclCommDestroy", calls.destroy);
  bind(library, "ncclCommAbort", calls.abort);
  return calls;
}

}  // namespace

const NcclLibrary& nccl() {
  static const NcclLibrary library = load();
  return library;
}

}  // namespace coppice
