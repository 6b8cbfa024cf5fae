// Takes a device through every kernel on given rows, and writes down all that comes out, so that two devices
// can be compared kernel by kernel.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/api/backend.h"

namespace coppice {

struct Trial {
  Slab slab;
  std::vector<float> labels;
  std::vector<float> weights;
  std::vector<uint8_t> tracked;
  int outputs = 1;
  std::vector<TreeSpec> trees;  // each fit slot that they name gets the rows above

  int depth = 2;
  Summed summed = Summed::every_feature;
  int32_t list_size = all_features;  // else each node lists this many features, another run of them
  bool first_varying_only = false;
};

struct Observation {
  std::string kernel;
  std::vector<int64_t> bits;

  bool operator==(const Observation&) const = default;
};

using Transcript = std::vector<Observation>;
using ReadInts = std::function<std::vector<int64_t>(Ints)>;  // for sums in device memory

Transcript run_trial(Device& device, const Trial& trial, const ReadInts& read = {});

// The kernel that gave the first observation that differs.
std::optional<std::string> first_difference(const Transcript& a, const Transcript& b);

}  // namespace coppice
