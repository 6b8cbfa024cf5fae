// coppice plan.
#include <cstdio>

#include "cli/commands.h"
#include "cli/root_rank.h"
#include "device/choose_device.h"
#include "io/files/find_inputs.h"
#include "io/source/memory_limit.h"
#include "plan/plan.h"

namespace coppice {
namespace {

// A plan is often made on a login node, for GPUs that are elsewhere.
Hardware hardware_for(Comm& comm, const Placement& placement, const Job& job) {
  std::optional<int64_t> gpu_bytes;
  if (comm.is_root() && job.run.device != DeviceChoice::cpu) gpu_bytes = gpu_memory_bytes(job.run);
  const int64_t known = comm.max(gpu_bytes.value_or(0));
  return {.gpu = known > 0 || job.run.device == DeviceChoice::cuda,
          .threads = job.run.threads.value_or(placement.threads),
          .host_bytes = job.run.memory_limit_bytes.value_or(placement.memory_bytes),
          .program_bytes = comm.max(resident_bytes()),
          .gpu_bytes = known > 0 ? std::optional(known) : std::nullopt};
}

}  // namespace

void execute(Comm& comm, const PlanCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet || command.json, since_start);
  Log log = console.log();
  const Job job = load_job(comm, command.job, command.overrides, log);
  const Placement placement = find_placement(comm, std::nullopt, log);
  const Hardware hardware = hardware_for(comm, placement, job);
  keep_little_freed_memory(hardware.host_bytes, hardware.threads);
  const Reading reading{comm,
                        job.data,
                        log,
                        placement.threads,
                        placement.memory_bytes,
                        job.run.scratch.value_or(""),
                        [&](std::string_view stage, double fraction) {
                          console.progress(stage, fraction, [] { return std::string(); });
                        }};
  const auto first_files = [](const Reading& any, InputRole role) { return find_input(any, role, true); };
  const JobPlan plan = make_plan(reading, find_inputs(reading, first_files), job, hardware,
                                 command.ranks.value_or(comm.size()));
  if (!comm.is_root()) return;
  if (command.json) {
    std::fputs(plan_json(plan, log.warnings()).c_str(), stdout);
  } else {
    console.print(plan_text(job, plan));
  }
}

}  // namespace coppice
