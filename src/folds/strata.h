// Numbers rows within their class, in global order, while the rows stay on their ranks.
#pragma once

#include <vector>

#include "dataset/dataset.h"
#include "folds/keyed_permutation.h"
#include "metrics/scores.h"

namespace coppice {

// The rows of data.train in a mask, as one stratum for each class or as a single one.
class Strata {
 public:
  // Collective. `data` and `mask` outlive the object.
  Strata(Comm& comm, const Dataset& data, const RowMask& mask, bool by_class);

  const std::vector<int64_t>& sizes() const { return sizes_; }  // over all ranks
  // The strata that have rows, in the order of their first.
  const std::vector<int>& by_first_row() const { return by_first_row_; }

  // Calls visit(local_row, stratum, ordinal) for this rank's rows, in global order. The ordinal counts the
  // stratum's earlier rows on all ranks.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    std::vector<int64_t> ordinals(sizes_.size());
    auto start = starts_.begin();
    for (const RowRun& run : data_.train.runs) {
      for (; start != starts_.end() && start->global_row < run.global_begin + run.rows; ++start) {
        ordinals[start->stratum] = start->ordinal;
      }
      for (int32_t row = run.local_begin; row < run.local_begin + run.rows; ++row) {
        if (mask_[row] == 0) continue;
        const int stratum = stratum_of(row);
        visit(row, stratum, ordinals[stratum]++);
      }
    }
  }

 private:
  // A stratum's rows, up to where another rank's may come. It is all that ranks tell each other.
  struct Piece {
    int64_t global_row;  // of the first
    int32_t stratum;
    int32_t rows;
  };

  struct Start {
    int64_t global_row;
    int64_t ordinal;
    int32_t stratum;
  };

  int stratum_of(int32_t row) const { return by_class_ ? static_cast<int>(data_.labels[row]) : 0; }
  std::vector<Piece> local_pieces() const;

  const Dataset& data_;
  const RowMask& mask_;
  bool by_class_;
  std::vector<int64_t> sizes_;
  std::vector<int> by_first_row_;
  std::vector<Start> starts_;  // of this rank's pieces, ascending
};

// One for each stratum.
std::vector<KeyedPermutation> shuffles_of(const std::vector<int64_t>& sizes, uint64_t key);

}  // namespace coppice
