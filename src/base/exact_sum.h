// A sum of doubles that loses nothing, so its order cannot matter.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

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
  // Adds amount * 2^(position - 1074), for |amount| < 2^53.
  void add_at(std::int64_t amount, int position);
  // Leaves 32 bits in each digit but the last, which keeps the sign.
  void carry();

  // 69 digits in base 2^32, in units of the smallest double, then counts of +infinity, -infinity and NaN.
  std::array<std::int64_t, 72> limbs_{};
  std::int64_t adds_since_carry_ = 0;
};

// Each place's sum over the threads, of which there is at least one.
std::vector<ExactSum> merged(std::span<const std::vector<ExactSum>> by_thread);

}  // namespace coppice
