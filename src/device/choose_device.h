// Settles where a job trains: on the ranks' cores, or on one GPU per rank.
#pragma once

#include <memory>
#include <optional>

#include "base/log.h"
#include "comm/comm.h"
#include "comm/placement.h"
#include "config/job.h"
#include "kernels/api/backend.h"

namespace coppice {

// Collective. All ranks get the same kind of device, and the log says why. Throws InputError if a rank lacks
// a GPU of its own under DeviceChoice::cuda, or in a Slurm job that holds GPUs.
// A GPU's `free_bytes` keep within run.gpu_memory_limit.
std::unique_ptr<Device> choose_device(Comm& world, const Placement& placement, const RunSpec& run, Log& log);

// Collective over `team`, which may be all ranks. While the result lives, `team` can sum the buffers of its
// ranks' devices. It must end before `team` and `device`, on all of the team together, and `team` must stay
// where it is. Null where there is nothing to connect.
[[nodiscard]] std::unique_ptr<DeviceReducer> connect_team(Device& device, Comm& team);

// What a rank could use of a GPU like this host's first, within run.gpu_memory_limit. Without a GPU it is
// that limit, if there is one.
std::optional<int64_t> gpu_memory_bytes(const RunSpec& run);

}  // namespace coppice
