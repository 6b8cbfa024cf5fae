#include "kernels/cpu/packed_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/packed_table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {

void unpack_for_target(int64_t* __restrict table, int64_t slots, int64_t* __restrict histogram, bool adds) {
  const auto each_slot = [&](const auto& put) HWY_ATTR {
    for (int64_t slot = 0; slot < slots; ++slot) {
      put(histogram[2 * slot], table[slot] >> 32);
      put(histogram[2 * slot + 1], static_cast<int32_t>(table[slot]));
      table[slot] = 0;
    }
  };
  static_assert(offsetof(RowStatistic, value) == sizeof(int32_t));
  if (adds) return each_slot([](int64_t& sum, int64_t more) { sum += more; });
  each_slot([](int64_t& sum, int64_t first) { sum = first; });
}

void subtract_sums_for_target(const int64_t* __restrict from, int64_t* __restrict to, int64_t size) {
  for (int64_t i = 0; i < size; ++i) to[i] -= from[i];
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(unpack_for_target);
HWY_EXPORT(subtract_sums_for_target);

void unpack(int64_t* table, int64_t slots, int64_t* histogram, bool adds) {
  HWY_DYNAMIC_DISPATCH(unpack_for_target)(table, slots, histogram, adds);
}

void subtract_sums(const int64_t* from, int64_t* to, int64_t size) {
  HWY_DYNAMIC_DISPATCH(subtract_sums_for_target)(from, to, size);
}

}  // namespace coppice
#endif
