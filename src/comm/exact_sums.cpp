#include "comm/exact_sums.h"

#include <algorithm>

namespace coppice {

std::vector<double> sum_over_ranks(Comm& comm, std::span<ExactSum> sums) {
  std::vector<int64_t> limbs;
  for (ExactSum& sum : sums) {
    const std::span<const int64_t> own = sum.limbs();
    limbs.insert(limbs.end(), own.begin(), own.end());
  }
  comm.sum(std::span(limbs));

  std::vector<double> values;
  values.reserve(sums.size());
  for (std::span<const int64_t> rest = limbs; !rest.empty();) {
    ExactSum total;
    const std::span<int64_t> merged = total.limbs();
    std::ranges::copy(rest.first(merged.size()), merged.begin());
    rest = rest.subspan(merged.size());
    values.push_back(total.value());
  }
  return values;
}

}  // namespace coppice
