#include "device/choose_device.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "comm/bytes.h"
#include "device/rank_gpu.h"
#include "kernels/cpu/cpu_device.h"

namespace coppice {
namespace {

using Obstacle = std::optional<std::string>;  // the same on all ranks

// Collective. Runs `step`, and returns the NoGpu of the lowest rank that met one.
Obstacle attempt(Comm& comm, const Placement& placement, const std::function<void()>& step) {
  std::string mine;
  try {
    step();
  } catch (const NoGpu& error) {
    mine = error.what();
  }
  const std::vector<std::string> reasons = all_gather_values(comm, mine);
  if (std::ranges::count(reasons, mine) == comm.size()) return mine.empty() ? Obstacle() : mine;
  const auto first = std::ranges::find_if_not(reasons, &std::string::empty);
  const auto rank = static_cast<int>(first - reasons.begin());
  std::string host = placement.host;
  comm.broadcast(host, rank);
  return fmt::format("for rank {} on {}, {}", rank, host, *first);
}

// Collective.
Obstacle find_sharing(Comm& comm, const FoundGpu& gpu) {
  std::map<std::string, int> users;
  int rank = 0;
  for (const std::string& uuid : all_gather_values(comm, gpu.uuid)) {
    if (const auto [user, is_first] = users.emplace(uuid, rank); !is_first) {
      return fmt::format("ranks {} and {} would share a GPU", user->second, rank);
    }
    ++rank;
  }
  return {};
}

std::string_view value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

bool slurm_gave_gpus() {
  const std::string_view count = value_of("SLURM_GPUS_ON_NODE");  // the other two list their numbers
  return (!count.empty() && count != "0") || !value_of("SLURM_JOB_GPUS").empty() ||
         !value_of("SLURM_STEP_GPUS").empty();
}

}  // namespace

std::unique_ptr<DeviceReducer> connect_team(Device& device, Comm& team) {
  return device.is_gpu() && team.size() > 1 ? connect_gpus(device, team) : nullptr;
}

std::optional<int64_t> gpu_memory_bytes(const RunSpec& run) {
  try {
    return open_gpu(find_gpu(0), run, false)->free_bytes();
  } catch (const NoGpu&) {
    return run.gpu_memory_limit_bytes;
  }
}

std::unique_ptr<Device> choose_device(Comm& world, const Placement& placement, const RunSpec& run, Log& log) {
  const bool needs_nccl = world.size() > 1 && run.ranks_per_fit != TeamSize{TeamSize::Kind::given, 1};
  if (run.device == DeviceChoice::cpu) return make_cpu_device();

  FoundGpu found;
  std::unique_ptr<Device> gpu;
  Obstacle obstacle = attempt(world, placement, [&] { found = find_gpu(0); });
  if (!obstacle) {
    // Under --gpu-bind=closest, ranks that see the same GPUs need not be neighbours.
    const std::vector<std::string> firsts = all_gather_values(world, found.uuid);
    const auto turn = static_cast<int>(std::count(firsts.begin(), firsts.begin() + world.rank(), found.uuid));
    obstacle = attempt(world, placement, [&] { found = find_gpu(turn); });
  }
  const bool all_see_one = !obstacle;
  if (!obstacle) obstacle = find_sharing(world, found);
  if (!obstacle) obstacle = attempt(world, placement, [&] { gpu = open_gpu(found, run, needs_nccl); });
  if (!obstacle) {
    log.note(
        fmt::format("device: cuda, as every rank has a GPU of its own; rank 0 has {}", gpu->description()));
    if (gpus_are_emulated()) log.warn("the GPU is emulated on the CPU: this is a test, and not a GPU result");
    return gpu;
  }

  const std::string_view fix =
      world.max(value_of("CUDA_VISIBLE_DEVICES").starts_with("MIG-") ? 1 : 0) == 1 && world.size() > 1
          ? "NCCL cannot join MIG instances, so start a single rank, or ask for whole GPUs"
          : "start one rank per GPU, or pass --device cpu";
  if (run.device == DeviceChoice::cuda) throw InputError("run.device is cuda, but {}; {}", *obstacle, fix);
  if (world.max(slurm_gave_gpus() ? 1 : 0) == 1)
    throw InputError("this Slurm job holds GPUs, but {}; {}", *obstacle, fix);
  if (all_see_one) {
    log.warn(fmt::format("the GPUs stay idle and the job runs on the cpu, as {}", *obstacle));
  } else {
    log.note(fmt::format("device: cpu, as {}", *obstacle));
  }
  return make_cpu_device();
}

}  // namespace coppice
