#include "comm/launcher.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace coppice {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

bool started_by_launcher() { return launcher_offers_wiring() || is_set("SLURM_STEP_ID"); }

bool launcher_offers_wiring() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_FD"}, is_set);
}

long copies_started() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (is_set(variable)) return number_in(variable);
  }
  if (is_set("SLURM_PTY_PORT")) return 1;  // typed in the one shell of srun --pty
  if (is_set("SLURM_STEP_NUM_TASKS")) return number_in("SLURM_STEP_NUM_TASKS");
  // A batch script has SLURM_NTASKS too, and may start one process by itself.
  return is_set("SLURM_STEP_ID") || number_in("SLURM_PROCID") > 0 ? number_in("SLURM_NTASKS") : 1;
}

}  // namespace coppice
