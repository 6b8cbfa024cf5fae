#include "io/hdf5_api/handle.h"

#include <algorithm>
#include <string>

#include "io/hdf5_api/lzf.h"

namespace coppice::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

// A failed system call is described with its time, descriptor and buffer address; only its reason helps.
std::string without_noise(std::string cause) {
  constexpr std::string_view marker = "error message = '";
  if (const size_t at = cause.find(marker); at != std::string::npos) {
    const size_t begin = at + marker.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  std::ranges::replace(cause, '\n', ' ');
  return cause;
}

herr_t keep_innermost(unsigned depth, const H5E_error2_t* error, void* cause) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(cause) = error->desc;
  return 0;
}

}  // namespace

Lock::Lock() : held_(library_mutex()) {
  // Thread-safe builds of HDF5 keep this setting for each thread.
  thread_local bool silenced = false;
  if (silenced) return;
  // HDF5's exit handler crashes on a file that could not be closed, and nothing is left for it to flush.
  H5dont_atexit();
  silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  register_lzf();
}

void fail(std::string_view action) {
  const Lock lock;
  std::string cause = "HDF5 gives no reason";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  H5Eclear2(H5E_DEFAULT);
  throw Error("cannot " + std::string(action) + ": " + without_noise(cause));
}

Handle::~Handle() {
  if (id_ < 0) return;
  const Lock lock;
  H5Idec_ref(id_);
}

void Handle::close() {
  if (id_ < 0) return;
  const Lock lock;
  check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), "finish writing");
}

}  // namespace coppice::hdf5
