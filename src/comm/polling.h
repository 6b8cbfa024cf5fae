// How a rank waits: it spins, then yields its core, then sleeps.
#pragma once

#include <chrono>
#include <thread>

#include "base/stopwatch.h"

namespace coppice {

// Calls `done` until it says so (true) or the time is up (false). Most waits end within microseconds; a long
// one must leave the core to the rank that is late, in case the two share it. It calls `before_nap` then.
template <class Done, class Chore = void (*)()>
bool poll_for(double timeout_seconds, const Done& done, const Chore& before_nap = +[] {}) {
  constexpr double spin_seconds = 20e-6;
  constexpr double yield_seconds = 20e-3;
  constexpr std::chrono::microseconds nap(100);

  const Stopwatch watch;
  while (!done()) {
    const double waited = watch.seconds();
    if (waited > timeout_seconds) return false;
    if (waited > yield_seconds) {
      before_nap();
      std::this_thread::sleep_for(nap);
    } else if (waited > spin_seconds) {
      std::this_thread::yield();
    }
  }
  return true;
}

}  // namespace coppice
