// Most of a scan's work is to find which feature wins. For the usual rules that takes only each
// feature's highest score, and not where it is.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/cpu/node_task.h"

namespace coppice {

inline bool can_shortlist(const NodeTask& task) {
  if (task.node.first_varying_only) return false;
  const SplitRule& rule = task.rule;
  if (rule.criterion == Criterion::gini) return rule.lanes == 2 && !rule.counts_rows;
  return rule.criterion == Criterion::gradient && rule.narrow && rule.max_delta_step == 0 && !rule.is_bounded;
}

struct Shortlist {
  // Those of a node's features that may have its best split, in order: the first numeric one with the highest
  // score, and the categorical ones.
  std::vector<ListedFeature> features;
  // For a forest's node of a few rows, the split itself is mostly at hand, with its total and its left child.
  std::optional<Split> split;
  std::array<int64_t, 4> sums{};
};

// `one_slot_each` is as for `best_split`.
void make_shortlist(const NodeTask& task, bool one_slot_each, Shortlist& shortlist);

}  // namespace coppice
