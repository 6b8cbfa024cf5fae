// Sums of narrow gradients, both in one int64: one add for each value, into a table half a histogram's size.
#pragma once

#include "kernels/api/row_rule.h"

namespace coppice {

inline int64_t packed(Entry entry) { return bits_as<int64_t>(entry.statistic); }

// Moves packed sums into pairs of lanes, and leaves zeros.
void unpack(int64_t* table, int64_t slots, int64_t* histogram, bool adds);

void subtract_sums(const int64_t* from, int64_t* to, int64_t size);

}  // namespace coppice
