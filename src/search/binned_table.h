// A job's rows, binned for one max_bin, split into folds and made ready for a device.
#pragma once

#include "ensemble/training_rows.h"
#include "search/folds.h"

namespace coppice {

class BinnedTable {
 public:
  // Collective.
  BinnedTable(Comm& comm, Device& device, const Job& job, int max_bin, int threads, Log& log);
  BinnedTable(const BinnedTable&) = delete;
  BinnedTable& operator=(const BinnedTable&) = delete;

  int max_bin() const { return max_bin_; }
  const Dataset& data() const { return data_; }
  const Folds& folds() const { return folds_; }
  const TrainingRows& training() const { return training_; }

  ScoredRows scored(Link link, std::span<const float> margins, std::span<const uint8_t> selected) const {
    link.threshold = threshold_;
    return {link, margins, data_.labels, data_.weights, selected};
  }

 private:
  int max_bin_;
  double threshold_;
  Dataset data_;
  Folds folds_;
  std::vector<float> flipped_labels_;  // when the positive class sorts first
  TrainingRows training_;
};

}  // namespace coppice
