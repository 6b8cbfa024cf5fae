#include "folds/group_folds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "comm/bytes.h"
#include "comm/merge.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

using Count = GroupTable::Count;

bool same_cell(const Count& a, const Count& b) { return a.key == b.key && a.stratum == b.stratum; }

constexpr auto comes_before = [](const Count& a, const Count& b) {
  return a.key != b.key ? a.key < b.key : a.stratum < b.stratum;
};

// `counts` are in order.
void join_same_cells(std::vector<Count>& counts) {
  size_t kept = 0;
  for (const Count& count : counts) {
    if (kept > 0 && same_cell(counts[kept - 1], count)) {
      counts[kept - 1].rows += count.rows;
    } else {
      counts[kept++] = count;
    }
  }
  counts.resize(kept);
  counts.shrink_to_fit();
}

// Collective. Where rows are shuffled every rank has most groups, so a gather would grow with the rows.
void add_other_ranks(Comm& comm, std::vector<Count>& counts) {
  const auto packed = [&] { return pack(std::exchange(counts, {})); };
  const auto merge = [&](const Bytes& part) {
    const auto theirs = unpack<std::vector<Count>>(part);
    const auto middle = counts.insert(counts.end(), theirs.begin(), theirs.end());
    std::inplace_merge(counts.begin(), middle, counts.end(), comes_before);
    join_same_cells(counts);
  };
  const Bytes all = merge_over_ranks(comm, packed, merge);
  counts = unpack<std::vector<Count>>(all);
}

// The groups by ascending rank_of(group), and then by descending key.
template <class RankOf>
std::vector<int32_t> ordered_by(const GroupTable& groups, const RankOf& rank_of) {
  std::vector<std::pair<decltype(rank_of(0)), int32_t>> ranked;
  ranked.reserve(groups.size());
  for (int32_t group = 0; group < groups.size(); ++group) ranked.emplace_back(rank_of(group), -group);
  std::ranges::sort(ranked);
  std::vector<int32_t> order(ranked.size());
  std::ranges::transform(ranked, order.begin(), [](const auto& entry) { return -entry.second; });
  return order;
}

// Large groups go first, so that the small ones can even out what they leave. A group is as large as its
// greatest share of a stratum. A shuffle mixes those that are within a factor of four.
std::vector<int32_t> dealing_order(const GroupTable& groups, std::optional<uint64_t> shuffle_key) {
  return ordered_by(groups, [&](int32_t group) {
    double share = 0;
    for (const Count& count : groups.counts(group)) {
      share = std::max(
          share, static_cast<double>(count.rows) / static_cast<double>(groups.stratum_rows()[count.stratum]));
    }
    if (!shuffle_key) return std::pair(-share, uint64_t{0});
    const int size_class = -std::ilogb(share) / 2;
    return std::pair(static_cast<double>(size_class), derive_key(*shuffle_key, groups.key(group)));
  });
}

std::vector<int32_t> to_lightest_folds(const GroupTable& groups, std::span<const int32_t> order, int folds) {
  using Load = std::pair<int64_t, int32_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int32_t fold = 0; fold < folds; ++fold) loads.emplace(0, fold);
  std::vector<int32_t> fold_of_group(order.size());
  for (const int32_t group : order) {
    const auto [rows, fold] = loads.top();
    loads.pop();
    loads.emplace(rows + groups.rows(group), fold);
    fold_of_group[group] = fold;
  }
  return fold_of_group;
}

// How much the group's shares of the strata overlap with those of `held` rows. The sum of the squared shares
// grows least where this is least.
template <class Rows>
double overlap(const GroupTable& groups, int32_t group, const Rows& held) {
  double sum = 0;
  for (const Count& count : groups.counts(group)) {
    const auto whole = static_cast<double>(groups.stratum_rows()[count.stratum]);
    sum += static_cast<double>(count.rows) * held(count) / (whole * whole);
  }
  return sum;
}

std::vector<int32_t> to_neediest_folds(const GroupTable& groups, std::span<const int32_t> order, int folds) {
  const size_t strata = groups.stratum_rows().size();
  std::vector<int64_t> held(folds * strata);
  std::vector<int64_t> loads(folds);
  std::vector<int32_t> fold_of_group(order.size());
  for (const int32_t group : order) {
    std::tuple<double, int64_t, int32_t> best{std::numeric_limits<double>::infinity(), 0, 0};
    for (int32_t fold = 0; fold < folds; ++fold) {
      const auto in_fold = [&](const Count& count) {
        return static_cast<double>(held[fold * strata + count.stratum]);
      };
      best = std::min(best, {overlap(groups, group, in_fold), loads[fold], fold});
    }
    const int32_t fold = fold_of_group[group] = std::get<2>(best);
    for (const Count& count : groups.counts(group)) held[fold * strata + count.stratum] += count.rows;
    loads[fold] += groups.rows(group);
  }
  return fold_of_group;
}

}  // namespace

GroupTable::GroupTable(Comm& comm, const Dataset& data, const RowMask& mask,
                       const std::function<int(size_t)>& stratum_of)
    : group_of_row_(mask.size(), -1) {
  for (int32_t row = data.train.local_begin; row < data.train.local_end; ++row) {
    if (mask[row] == 0) continue;
    const Count count{column_of<Role::group>(data.roles)[row], 1, stratum_of(row)};
    if (!counts_.empty() && same_cell(counts_.back(), count)) {
      ++counts_.back().rows;
    } else {
      counts_.push_back(count);
    }
  }
  std::ranges::sort(counts_, comes_before);
  join_same_cells(counts_);
  if (comm.size() > 1) add_other_ranks(comm, counts_);

  for (size_t index = 0; index < counts_.size(); ++index) {
    const Count& count = counts_[index];
    if (index == 0 || count.key != counts_[index - 1].key) starts_.push_back(index);
    stratum_rows_.resize(std::max<size_t>(stratum_rows_.size(), count.stratum + 1));
    stratum_rows_[count.stratum] += count.rows;
  }
  if (starts_.size() > std::numeric_limits<int32_t>::max()) {
    throw InputError("data.group has more than the limit of 2^31 groups; name a column of larger groups");
  }

  int32_t group = -1;
  for (int32_t row = data.train.local_begin; row < data.train.local_end; ++row) {
    if (mask[row] == 0) continue;
    if (group < 0 || key(group) != column_of<Role::group>(data.roles)[row]) {
      const auto key_at = [&](size_t start) { return counts_[start].key; };
      group = static_cast<int32_t>(
          std::ranges::lower_bound(starts_, column_of<Role::group>(data.roles)[row], {}, key_at) -
          starts_.begin());
    }
    group_of_row_[row] = group;
  }
  starts_.push_back(counts_.size());
}

GroupTable GroupTable::by_class(Comm& comm, const Dataset& data, const RowMask& mask, bool stratified) {
  return {comm, data, mask, [&](size_t row) { return stratified ? static_cast<int>(data.labels[row]) : 0; }};
}

int64_t GroupTable::rows(int32_t group) const {
  int64_t rows = 0;
  for (const Count& count : counts(group)) rows += count.rows;
  return rows;
}

FoldNumbers deal_groups(const GroupTable& groups, int folds, std::optional<uint64_t> shuffle_key) {
  const std::vector<int32_t> order = dealing_order(groups, shuffle_key);
  return groups.spread(groups.stratum_rows().size() == 1 ? to_lightest_folds(groups, order, folds)
                                                         : to_neediest_folds(groups, order, folds),
                       -1);
}

// The groups that have the rarest stratum come first, because few others can make up for them. A group is
// taken if that brings the shares nearer to the fraction. Size plays no part in the order, so that the picked
// groups are like the others.
RowMask pick_groups(const GroupTable& groups, double fraction, uint64_t key) {
  const std::vector<int64_t>& wholes = groups.stratum_rows();
  const std::vector<int32_t> order = ordered_by(groups, [&](int32_t group) {
    int64_t rarest = std::numeric_limits<int64_t>::max();
    for (const Count& count : groups.counts(group)) rarest = std::min(rarest, wholes[count.stratum]);
    return std::pair(rarest, derive_key(key, groups.key(group)));
  });
  std::vector<int64_t> held(wholes.size());
  const auto excess_halfway = [&](const Count& count) {
    return static_cast<double>(held[count.stratum]) + static_cast<double>(count.rows) / 2 -
           fraction * static_cast<double>(wholes[count.stratum]);
  };
  RowMask picked(order.size());
  for (const int32_t group : order) {
    if (overlap(groups, group, excess_halfway) > 0) continue;
    picked[group] = 1;
    for (const Count& count : groups.counts(group)) held[count.stratum] += count.rows;
  }
  if (std::ranges::count(picked, picked.front()) == std::ssize(picked)) {
    const auto harm = [&](int32_t group) {
      return overlap(groups, group, [](const Count& count) { return static_cast<double>(count.rows); });
    };
    picked[std::ranges::min(order, {}, harm)] ^= 1U;
  }
  return groups.spread<uint8_t>(picked, 0);
}

}  // namespace coppice
