// Splits that keep the rows of a group together. Ranks share a table of the groups, never the rows.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "folds/folds.h"

namespace coppice {

// The groups of the rows of data.train in a mask, numbered by ascending key. All ranks have the same table.
class GroupTable {
 public:
  // A group's rows in one stratum.
  struct Count {
    int64_t key;
    int64_t rows;
    int64_t stratum;
  };

  // Collective.
  GroupTable(Comm& comm, const Dataset& data, const RowMask& mask,
             const std::function<int(size_t row)>& stratum_of);
  // Collective. The strata are the classes, or there is a single one.
  static GroupTable by_class(Comm& comm, const Dataset& data, const RowMask& mask, bool stratified);

  int32_t size() const { return static_cast<int32_t>(starts_.size() - 1); }
  int64_t key(int32_t group) const { return counts_[starts_[group]].key; }
  int64_t rows(int32_t group) const;
  std::span<const Count> counts(int32_t group) const {
    return std::span(counts_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }
  const std::vector<int64_t>& stratum_rows() const { return stratum_rows_; }
  const std::vector<int32_t>& group_of_row() const { return group_of_row_; }  // -1 outside the mask

  // Each local row gets the value of its group.
  template <class T>
  std::vector<T> spread(const std::vector<T>& by_group, T outside) const {
    std::vector<T> by_row(group_of_row_.size(), outside);
    for (size_t row = 0; row < by_row.size(); ++row) {
      if (group_of_row_[row] >= 0) by_row[row] = by_group[group_of_row_[row]];
    }
    return by_row;
  }

 private:
  std::vector<Count> counts_;   // by key, then stratum
  std::vector<size_t> starts_;  // of each group's counts, then their end
  std::vector<int64_t> stratum_rows_;
  std::vector<int32_t> group_of_row_;
};

// Evens out the folds' rows of each stratum. With one stratum and no `shuffle_key` it is GroupKFold.
FoldNumbers deal_groups(const GroupTable& groups, int folds, std::optional<uint64_t> shuffle_key);

// Random groups that have about `fraction` of each stratum. Of two or more groups it takes some, not all.
RowMask pick_groups(const GroupTable& groups, double fraction, uint64_t key);

}  // namespace coppice
