// Settles where a job trains: on the ranks' cores, or on one GPU per rank.
#pragma once

#include <memory>

#include "base/log.h"
#include "comm/comm.h"
#include "comm/placement.h"
#include "config/job.h"
#include "kernels/api/backend.h"

namespace coppice {

// Collective. All ranks get the same kind of device, and the log says why. Throws InputError if a rank lacks
// a GPU of its own under DeviceChoice::cuda, or in a Slurm job that holds GPUs.
// A GPU makes `comm` sum device buffers, and waits through it: `comm` must stay where it is and outlive it.
std::unique_ptr<Device> choose_device(Comm& comm, const Placement& placement, DeviceChoice choice, Log& log);

}  // namespace coppice
