#include "tree/leaf_budget.h"

#include <algorithm>

namespace coppice {

void LeafBudget::settle(int32_t node) {
  states_.resize(tree_->nodes.size());
  states_[node].settled = true;
}

// Depthwise is first come, first served; best-first falls back on that between equal gains.
bool LeafBudget::admit_awaited() {
  if (!std::ranges::all_of(awaited_, [&](int32_t node) { return states_[node].settled; })) return false;
  for (const int32_t node : awaited_) {
    const GrownNode& grown = tree_->nodes[node];
    if (grown.feature >= 0) queue_[{tree_->rule.best_first ? -grown.gain : 0.0F, admitted_++}] = node;
  }
  awaited_.clear();
  return true;
}

void LeafBudget::explore(int32_t node, std::vector<int32_t>& to_explore) {
  if (!states_[node].explored) to_explore.push_back(node);
  states_[node].explored = true;
}

std::vector<int32_t> LeafBudget::advance() {
  const int most = tree_->rule.max_leaves;
  std::vector<int32_t> to_explore;
  while (leaves_ < most && admit_awaited() && !queue_.empty()) {
    const int32_t node = queue_.extract(queue_.begin()).mapped();
    states_[node].taken = true;
    if (++leaves_ == most) return {};
    explore(node, to_explore);
    awaited_ = {tree_->nodes[node].left, tree_->nodes[node].left + 1};
  }
  constexpr int most_ahead = 256;
  int ahead = std::min((most - leaves_) / 3, most_ahead);
  for (auto next = queue_.begin(); next != queue_.end() && ahead > 0; ++next, --ahead)
    explore(next->second, to_explore);
  return to_explore;
}

void LeafBudget::undo_untaken() {
  states_.resize(tree_->nodes.size());
  for (size_t node = 0; node < states_.size(); ++node) {
    if (!states_[node].taken) tree_->nodes[node] = {};
  }
}

}  // namespace coppice
