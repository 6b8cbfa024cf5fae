// Sums device buffers over the ranks with NCCL.
#pragma once

#include <stdexcept>
#include <string>

#include "comm/comm.h"

struct ncclComm;

namespace coppice {

class NcclError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws NcclError if this rank cannot load NCCL.
void require_nccl();

// As this process finds them.
std::string cuda_and_nccl_versions();

// The communicator is non-blocking, the only kind that is safe to abort, and every wait on it has the
// deadline of `comm`. After any failure it is aborted, which also ends its kernels.
class NcclReducer : public DeviceReducer {
 public:
  // Collective. Each rank has selected a GPU of its own. `comm` sums device buffers with it while it lives.
  explicit NcclReducer(Comm& comm);
  ~NcclReducer() override;

  void sum(Ints values) override;

  // As Comm::wait_until, for a stream that may hold a sum: one that has failed may never end.
  void wait_until(const std::function<bool()>& done, const char* what);

 private:
  struct Abort {
    void operator()(ncclComm* handle) const;
  };

  // Calls done(whether NCCL is ready for its next call) until it says so.
  void poll(const std::function<bool(bool)>& done, const char* what);
  // Takes the ncclResult_t of a call, and waits until the call has taken effect.
  void finish(int status, const char* what);

  Comm& comm_;
  std::unique_ptr<ncclComm, Abort> handle_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace coppice
