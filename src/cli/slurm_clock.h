// How long the Slurm job that this process is in may still run.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace coppice {

// From SLURM_JOB_END_TIME, or else from squeue, which gets a few seconds to answer. None outside a job, and
// for a job without a limit.
std::optional<std::int64_t> slurm_seconds_left();

// Reads [[DAYS-]HOURS:]MINUTES:SECONDS. None for anything else, such as UNLIMITED.
std::optional<std::int64_t> parse_slurm_duration(std::string_view text);

}  // namespace coppice
