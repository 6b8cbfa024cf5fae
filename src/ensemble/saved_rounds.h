// The rounds that a fit replays in place of growing them.
#pragma once

#include <functional>

#include "ensemble/fits.h"

namespace coppice {

class SavedRounds {
 public:
  // From a tree's number in its fit to the rule that it would be grown by.
  using RuleOf = std::function<GrowthRule(int64_t)>;

  SavedRounds() = default;
  // Finds the usable start of `bytes`, up to `most_rounds`. The bytes and the slab outlive it.
  SavedRounds(std::span<const std::byte> bytes, const Slab& slab, int trees_per_round, int most_rounds,
              RuleOf rule_of, int threads);

  UsableRounds usable() const { return usable_; }
  GrowingTree tree(int64_t number) const;  // of a usable round

 private:
  const Slab* slab_ = nullptr;
  RuleOf rule_of_;
  std::vector<std::span<const std::byte>> trees_;
  UsableRounds usable_;
};

}  // namespace coppice
