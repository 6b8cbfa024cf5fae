// Which labels a fitted row's statistics may see. The rows are dealt into parts, in whole groups, and with
// times they are also cut into spans. A row sees the other parts; with times, in earlier spans alone.
#pragma once

#include "comm/comm.h"
#include "dataset/dataset.h"

namespace coppice {

class LabelParts {
 public:
  // Collective. `is_timed` without data.time goes by the rows' order.
  LabelParts(Comm& comm, const Dataset& data, std::span<const uint8_t> trained, bool has_groups,
             bool is_timed, bool has_times, uint64_t key);

  int parts() const { return parts_; }
  int spans() const { return spans_; }  // one without times
  std::span<const int32_t> fitted() const { return fitted_; }
  std::span<const int32_t> others() const { return others_; }  // which see all labels of the fit
  std::span<const int32_t> rows(int span, int part) const { return cells_[span * parts_ + part]; }

 private:
  int parts_;
  int spans_;
  std::vector<std::vector<int32_t>> cells_;
  std::vector<int32_t> fitted_;
  std::vector<int32_t> others_;
};

}  // namespace coppice
