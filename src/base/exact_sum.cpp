#include "base/exact_sum.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/api/portable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/exact_sum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;

// The largest exponent field. `size` is a multiple of 8.
int largest_exponent(const double* values, size_t size) {
  const Doubles doubles;
  // Most vector units have no 64-bit maximum, and the exponent is in the upper half.
  using Word = std::conditional_t<HWY_TARGET == HWY_SCALAR, int64_t, int32_t>;
  const hn::Repartition<Word, Doubles> words;
  const auto exponent_mask = hn::Set(doubles, std::numeric_limits<double>::infinity());
  auto largest = hn::Zero(words);
  for (size_t i = 0; i < size; i += hn::Lanes(doubles)) {
    largest = hn::Max(largest, hn::BitCast(words, hn::And(hn::LoadU(doubles, values + i), exponent_mask)));
  }
  return static_cast<int>(hn::GetLane(hn::MaxOfLanes(words, largest)) >> (8 * sizeof(Word) - 12));
}

// Adding a shifter, 1.5 * 2^n, to a far smaller value rounds it to whole units of the shifter's last place,
// and leaves their number in the low bits. Takes such units out of each value for two shifters in turn,
// counts them, and returns whether anything is left in `rest`. No step has an error. `size` is a multiple
// of 8.
bool take_units(const double* values, size_t size, const double* shifters, int64_t* units, double* rest) {
  const Doubles doubles;
  const hn::RebindToUnsigned<Doubles> words;
  const auto coarse = hn::Set(doubles, shifters[0]);
  const auto fine = hn::Set(doubles, shifters[1]);
  auto coarse_bits = hn::Zero(words);
  auto fine_bits = hn::Zero(words);
  auto left = hn::Zero(doubles);
  for (size_t i = 0; i < size; i += hn::Lanes(doubles)) {
    auto value = hn::LoadU(doubles, values + i);
    const auto first = hn::Add(value, coarse);
    value = hn::Sub(value, hn::Sub(first, coarse));
    const auto second = hn::Add(value, fine);
    value = hn::Sub(value, hn::Sub(second, fine));
    coarse_bits = hn::Add(coarse_bits, hn::BitCast(words, first));
    fine_bits = hn::Add(fine_bits, hn::BitCast(words, second));
    left = hn::Or(left, value);
    hn::StoreU(value, doubles, rest + i);
  }
  // The sums wrap around, and so does taking the shifters' own bits out again.
  units[0] = static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(words, coarse_bits)) -
                                  size * bits_as<uint64_t>(shifters[0]));
  units[1] = static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(words, fine_bits)) -
                                  size * bits_as<uint64_t>(shifters[1]));
  return !hn::AllTrue(words, hn::Eq(hn::BitCast(words, hn::Abs(left)), hn::Zero(words)));
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {
namespace {

HWY_EXPORT(largest_exponent);
HWY_EXPORT(take_units);

constexpr int digit_bits = 32;
constexpr int64_t digit_mask = 0xffffffff;
constexpr size_t digits = 69;
constexpr size_t plus_infinities = 69;
constexpr size_t minus_infinities = 70;
constexpr size_t nans = 71;
constexpr int fraction_bits = 52;
constexpr int special_exponent = 0x7ff;

// An add changes a digit by at most 2^52, and a value gives a shifter at most 2^51 units.
constexpr int64_t adds_between_carries = 1024;
constexpr size_t block_size = 1024;
constexpr size_t vector_size = 8;

double shifter_with(int exponent) {
  return bits_as<double>((2 * static_cast<uint64_t>(exponent) + 1) << (fraction_bits - 1));
}

}  // namespace

void ExactSum::add_at(int64_t amount, int position) {
  const auto digit = static_cast<size_t>(position / digit_bits);
  const int shift = position % digit_bits;
  limbs_[digit] += static_cast<int64_t>(static_cast<uint64_t>(amount) << shift) & digit_mask;
  limbs_[digit + 1] += amount >> (digit_bits - shift);
  if (++adds_since_carry_ >= adds_between_carries) carry();
}

void ExactSum::carry() {
  for (size_t digit = 0; digit + 1 < digits; ++digit) {
    limbs_[digit + 1] += limbs_[digit] >> digit_bits;
    limbs_[digit] &= digit_mask;
  }
  adds_since_carry_ = 0;
}

void ExactSum::add(double value) {
  const auto bits = bits_as<int64_t>(value);
  const auto exponent = static_cast<int>((bits >> fraction_bits) & special_exponent);
  if (exponent == special_exponent) {
    const size_t infinities = value > 0 ? plus_infinities : minus_infinities;
    ++limbs_[std::isnan(value) ? nans : infinities];
    return;
  }
  constexpr int64_t leading_one = int64_t{1} << fraction_bits;
  const int64_t size = (bits & (leading_one - 1)) + (exponent > 0 ? leading_one : 0);
  const int64_t sign = bits >> 63;  // all ones if negative: no branch to mispredict
  add_at((size ^ sign) - sign, std::max(exponent - 1, 0));
}

void ExactSum::add(std::span<const double> values) {
  std::array<double, block_size> rest;
  while (values.size() >= vector_size) {
    const size_t size = std::min(block_size, values.size() - values.size() % vector_size);
    // Each turn takes the top 103 bits of the block, which is nearly always all of it.
    for (const double* block = values.data();; block = rest.data()) {
      const int coarse = std::max(HWY_DYNAMIC_DISPATCH(largest_exponent)(block, size) + 2, fraction_bits + 1);
      if (coarse + 1 >= special_exponent) {  // no room for a shifter
        for (const double value : std::span(block, size)) add(value);
        break;
      }
      const std::array exponents = {coarse, coarse - fraction_bits};
      const std::array shifters = {shifter_with(exponents[0]), shifter_with(exponents[1])};
      std::array<int64_t, 2> units{};
      const bool more =
          HWY_DYNAMIC_DISPATCH(take_units)(block, size, shifters.data(), units.data(), rest.data());
      for (size_t i = 0; i < units.size(); ++i) {
        add_at(units[i] & digit_mask, exponents[i] - 1);
        add_at(units[i] >> digit_bits, exponents[i] - 1 + digit_bits);
      }
      if (!more) break;
    }
    values = values.subspan(size);
  }
  for (const double value : values) add(value);
}

void ExactSum::merge(const ExactSum& other) {
  carry();
  for (size_t limb = 0; limb < limbs_.size(); ++limb) limbs_[limb] += other.limbs_[limb];
  carry();
}

std::vector<ExactSum> merged(std::span<const std::vector<ExactSum>> by_thread) {
  std::vector<ExactSum> sums = by_thread[0];
  for (const std::vector<ExactSum>& own : by_thread.subspan(1)) {
    for (size_t place = 0; place < sums.size(); ++place) sums[place].merge(own[place]);
  }
  return sums;
}

std::span<int64_t> ExactSum::limbs() {
  carry();
  adds_since_carry_ = 1;  // the caller may raise each digit by as much as one add does
  return limbs_;
}

double ExactSum::value() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool above = limbs_[plus_infinities] > 0;
  const bool below = limbs_[minus_infinities] > 0;
  if (limbs_[nans] > 0 || (above && below)) return std::numeric_limits<double>::quiet_NaN();
  if (above || below) return above ? infinity : -infinity;

  ExactSum size = *this;
  size.carry();
  const bool negative = size.limbs_[digits - 1] < 0;
  if (negative) {
    for (int64_t& limb : size.limbs_) limb = -limb;
    size.carry();
  }
  // Three digits hold at least 65 bits. One more bit, for all those below, makes the conversion round
  // rightly.
  size_t low = digits - 3;
  while (low > 0 && size.limbs_[low + 2] == 0) --low;
  __uint128_t top = 0;
  for (size_t digit = low + 3; digit-- > low;)
    top = top << digit_bits | static_cast<uint64_t>(size.limbs_[digit]);
  if (std::ranges::any_of(std::span(size.limbs_).first(low), [](int64_t digit) { return digit != 0; }))
    top |= 1U;
  const double rounded = std::ldexp(static_cast<double>(top), static_cast<int>(low) * digit_bits - 1074);
  return negative ? -rounded : rounded;
}

}  // namespace coppice
#endif
