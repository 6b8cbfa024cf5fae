// What tests can see and set of the emulated machine.
#pragma once

#include <cstdint>

namespace coppice::emulation {

struct Counters {
  int64_t launches = 0;
  int64_t copies = 0;  // and clearings
  int64_t waits = 0;   // times that the host saw a stream finish
  int64_t collectives = 0;
  int64_t aborted_communicators = 0;

  bool operator==(const Counters&) const = default;
};

struct Machine {
  bool has_driver = true;
  int gpus = 64;
  bool network_fails = false;  // sums over NCCL never end, and report an error
};

Counters& counters();
Machine& machine();

}  // namespace coppice::emulation
