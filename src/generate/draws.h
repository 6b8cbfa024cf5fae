// The random numbers of one generated thing: a row, a loan or the problem itself.
#pragma once

#include <iterator>

#include "kernels/api/random.h"

namespace coppice {

// Bell-shaped, with mean 0 and variance 1.
inline float bell_of(uint64_t bits) {
  constexpr uint64_t mask = (1U << 21U) - 1;
  const auto sum = static_cast<int32_t>((bits & mask) + (bits >> 21U & mask) + (bits >> 42U & mask));
  return static_cast<float>(sum) * 0x1p-20F - 3;
}

inline uint64_t generated_key(uint64_t seed, int64_t row) {
  return derive_key(derive_key(seed, Purpose::generated), static_cast<uint64_t>(row));
}

// C++ leaves the order of a call's arguments open, so make at most one draw among them.
class Draws {
 public:
  explicit Draws(uint64_t key) : key_(key) {}

  uint64_t bits() { return derive_key(key_, count_++); }
  double unit() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  double bell() { return bell_of(bits()); }
  bool chance(double probability) { return unit() < probability; }
  int below(int64_t limit) { return static_cast<int>(unit() * static_cast<double>(limit)); }

  template <class List>
  const auto& among(const List& list) {
    return list[below(std::ssize(list))];
  }

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

}  // namespace coppice
