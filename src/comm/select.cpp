#include "comm/select.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace coppice {
namespace {

constexpr uint32_t sign_bit = 0x80000000U;

// Ordered as the floats are.
uint32_t ordered_bits(float value) {
  const auto bits = bits_as<uint32_t>(value);
  return bits ^ ((0U - (bits >> 31U)) | sign_bit);
}

float from_ordered_bits(uint32_t key) {
  return bits_as<float>((key & sign_bit) != 0 ? key ^ sign_bit : ~key);
}

}  // namespace

std::vector<float> select_values(Comm& comm, std::vector<WeightedValue> values, int32_t groups,
                                 const std::function<int64_t(int64_t)>& wanted) {
  const int digit_bits = groups <= 1024 ? 8 : 4;  // so that the counts stay small
  const size_t digits = size_t{1} << digit_bits;
  std::vector<uint32_t> keys(groups);
  std::vector<int64_t> lacking(groups);
  std::vector<int64_t> counts;
  for (int shift = 32 - digit_bits; shift >= 0; shift -= digit_bits) {
    counts.assign(groups * digits, 0);
    for (const WeightedValue& each : values)
      counts[each.group * digits + (ordered_bits(each.value) >> shift & (digits - 1))] += each.weight;
    comm.sum(std::span(counts));
    for (int32_t group = 0; group < groups; ++group) {
      const std::span own = std::span(counts).subspan(group * digits, digits);
      if (shift == 32 - digit_bits) {
        const int64_t total = std::accumulate(own.begin(), own.end(), int64_t{0});
        lacking[group] = total == 0 ? 0 : std::clamp<int64_t>(wanted(total), 1, total);
      }
      uint32_t digit = 0;
      for (; own[digit] < lacking[group]; ++digit) lacking[group] -= own[digit];
      keys[group] |= digit << shift;
    }
    size_t kept = 0;  // without a branch, which would be taken at random
    for (const WeightedValue each : values) {
      values[kept] = each;
      kept += (ordered_bits(each.value) ^ keys[each.group]) >> shift == 0 ? 1 : 0;
    }
    values.resize(kept);
  }
  std::vector<float> selected(groups);
  std::ranges::transform(keys, selected.begin(), from_ordered_bits);  // a key of zero is a NaN
  return selected;
}

std::vector<float> quantiles_of(Comm& comm, std::vector<WeightedValue> values, int32_t groups, double share) {
  return select_values(comm, std::move(values), groups, [share](int64_t total) {
    return static_cast<int64_t>(std::ceil(share * static_cast<double>(total)));
  });
}

}  // namespace coppice
