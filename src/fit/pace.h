// When a batch of fits pauses to report and to ask whether it must stop.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/stopwatch.h"

namespace coppice {

// Quick rounds share a pause, so that its reduction costs nothing to speak of, and a forest of slow trees
// takes short strides, so that it stops within seconds. Ranks that pass the same times keep the same pace.
class Pace {
 public:
  // Strides are multiples of `unit`.
  explicit Pace(int unit) : unit_(unit), longest_stride_(unit) {}

  bool is_pause_due(int round) const { return round >= next_pause_; }
  int longest_stride() const { return longest_stride_; }
  int64_t microseconds_since_pause() const { return static_cast<int64_t>(1e6 * watch_.seconds()); }

  void resume(int round, int64_t microseconds) {
    constexpr double between_pauses = 50e3;
    constexpr double per_stride = 2e6;
    const double rounds_per_microsecond = (round - last_pause_) / static_cast<double>(microseconds + 1);
    const auto rounds_in = [&](double time) {
      return static_cast<int>(std::clamp(rounds_per_microsecond * time, 1.0, 1e6));
    };
    next_pause_ = int64_t{round} + rounds_in(between_pauses);
    longest_stride_ = std::max(1, rounds_in(per_stride) / unit_) * unit_;
    last_pause_ = round;
    watch_.lap();
  }

  // The rounds so far say nothing of the speed of the next.
  void start_over(int round) { next_pause_ = last_pause_ = round; }

 private:
  int unit_;
  int longest_stride_;
  int last_pause_ = 0;
  int64_t next_pause_ = 0;
  Stopwatch watch_;
};

}  // namespace coppice
