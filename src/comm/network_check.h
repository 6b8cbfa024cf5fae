// Whether the ranks can talk to each other, and how fast.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "comm/comm.h"

namespace coppice {

// Collective. Tries each kind of message that a job sends, and returns those that went wrong on any rank.
std::vector<std::string> failed_collectives(Comm& comm);

// From one flag to the histograms of a large step.
inline constexpr std::array<std::int64_t, 4> timed_sum_bytes = {8, 64 << 10, 1 << 20, 16 << 20};
inline constexpr std::int64_t most_timed_values = timed_sum_bytes.back() / 8;

// Collective. For each of those sizes, the median seconds of `sum`, on the rank that saw it slowest.
std::vector<double> time_sums(Comm& comm, const std::function<void(std::int64_t values)>& sum);

}  // namespace coppice
