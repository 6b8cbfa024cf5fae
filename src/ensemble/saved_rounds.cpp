#include "ensemble/saved_rounds.h"

#include <algorithm>

#include "kernels/api/parallel.h"
#include "tree/saved_tree.h"

namespace coppice {

SavedRounds::SavedRounds(std::span<const std::byte> bytes, const Slab& slab, int trees_per_round,
                         int most_rounds, RuleOf rule_of, int threads)
    : slab_(&slab), rule_of_(std::move(rule_of)) {
  while (std::ssize(trees_) < int64_t{most_rounds} * trees_per_round) {
    const std::span<const std::byte> tree = first_saved_tree(bytes);
    if (tree.empty()) break;
    trees_.push_back(tree);
    bytes = bytes.subspan(tree.size());
  }
  std::vector<uint8_t> loads(trees_.size());
  parallel_for(threads, std::ssize(trees_), [&](int64_t number, int) {
    loads[number] = load_tree(trees_[number], slab, rule_of_(number)) ? 1 : 0;
  });
  usable_.rounds = static_cast<int>((std::ranges::find(loads, 0) - loads.begin()) / trees_per_round);
  trees_.resize(static_cast<size_t>(usable_.rounds) * trees_per_round);
  for (const std::span<const std::byte> tree : trees_) usable_.bytes += tree.size();
}

GrowingTree SavedRounds::tree(int64_t number) const {
  return load_tree(trees_[number], *slab_, rule_of_(number)).value();
}

}  // namespace coppice
