// A sum of doubles that loses nothing, so its order cannot matter.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace coppice {

class ExactSum {
 public:
  void add(double value);
  void add(std::span<const double> values);  // the same sum, much faster
  void merge(const ExactSum& other);

  // Rounded once, to nearest. Infinities and NaN come out as ordinary addition would give them.
  double value() const;

  // Adding these up element by element, over up to 2^20 sums, merges the sums.
  std::span<std::int64_t> limbs();

 private:
  std::array<std::int64_t, 72> limbs_{};
  std::int64_t adds_since_carry_ = 0;
};

}  // namespace coppice
