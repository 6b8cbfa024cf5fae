#include "comm/nccl/reducer.h"

#include <fmt/core.h>

#include <chrono>
#include <future>
#include <thread>

#include "comm/bytes.h"
#include "comm/nccl/library.h"

namespace coppice {
namespace {

void check(ncclResult_t status, const char* what) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  throw NcclError(fmt::format("NCCL failed in {}: {}. {}", what, nccl().error_string(status),
                              nccl().last_error(nullptr)));
}

// Collective.
ncclUniqueId agree_on_id(Comm& comm) {
  ncclUniqueId id{};
  if (comm.is_root()) check(nccl().unique_id(&id), "connecting the GPUs");
  broadcast_value(comm, id);
  return id;
}

}  // namespace

void require_nccl() { nccl(); }

std::string cuda_and_nccl_versions() {
  const auto cuda_text = [](int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  };
  int driver = 0;
  const bool has_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0;
  const std::string cuda = fmt::format("CUDA {}, {}", cuda_text(CUDART_VERSION),
                                       has_driver ? "driver for " + cuda_text(driver) : "no driver");
  try {
    int version = 0;
    check(nccl().version(&version), "asking for its version");
    return fmt::format("{}, NCCL {}.{}.{}", cuda, version / 10000, version / 100 % 100, version % 100);
  } catch (const NcclError&) {
    return cuda + ", no NCCL";
  }
}

// An abort ends this rank's kernels at once, but may then wait for peers that will never join it. The failure
// that led here must still be reported, so the wait is cut short and the abort's own status is dropped.
void NcclReducer::Abort::operator()(ncclComm* handle) const {
  constexpr std::chrono::seconds patience(3);
  std::packaged_task<ncclResult_t()> abort([handle] { return nccl().abort(handle); });
  const std::future<ncclResult_t> ended = abort.get_future();
  std::thread(std::move(abort)).detach();
  ended.wait_for(patience);
}

NcclReducer::NcclReducer(Comm& comm) : comm_(comm) {
  const ncclUniqueId id = agree_on_id(comm);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclComm_t handle = nullptr;
  const ncclResult_t status = nccl().init_rank(&handle, comm.size(), id, comm.rank(), &config);
  handle_.reset(handle);
  finish(status, "connecting the GPUs");
  comm_.set_device_reducer(this);
}

NcclReducer::~NcclReducer() {
  comm_.set_device_reducer(nullptr);
  // An orderly end needs the other ranks, and on the way out of an error they may be gone.
  if (!handle_ || std::uncaught_exceptions() > exceptions_at_start_) return;
  try {
    finish(nccl().finalize(handle_.get()), "disconnecting the GPUs");
    check(nccl().destroy(handle_.release()), "disconnecting the GPUs");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the results are complete by now
  }
}

void NcclReducer::sum(Ints values) {
  if (values.size == 0) return;
  if (!handle_) throw NcclError("the GPUs were disconnected after an earlier failure");
  finish(nccl().all_reduce(values.data, values.data, values.size, ncclInt64, ncclSum, handle_.get(),
                           static_cast<cudaStream_t>(values.stream)),
         "a sum over the GPUs");
}

void NcclReducer::wait_until(const std::function<bool()>& done, const char* what) {
  poll([&](bool /*ready*/) { return done(); }, what);
}

void NcclReducer::poll(const std::function<bool(bool)>& done, const char* what) {
  if (!handle_) throw NcclError("the GPUs were disconnected after an earlier failure");
  const auto checked_done = [&] {
    ncclResult_t state = ncclSuccess;
    check(nccl().async_error(handle_.get(), &state), what);
    check(state, what);
    return done(state == ncclSuccess);
  };
  try {
    comm_.wait_until(checked_done, what);
  } catch (...) {
    handle_.reset();
    throw;
  }
}

// Until NCCL is ready its kernel may not be in the stream yet, and later work would overtake it.
void NcclReducer::finish(int status, const char* what) {
  if (status == ncclSuccess) return;
  if (status != ncclInProgress) handle_.reset();
  check(static_cast<ncclResult_t>(status), what);
  poll([](bool ready) { return ready; }, what);
}

}  // namespace coppice
