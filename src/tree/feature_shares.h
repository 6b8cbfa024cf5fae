// Divides a step among the ranks by feature. Each rank receives the sums of its own features alone and scans
// those, and the ranks then compare their splits. That sends half of what an allreduce does, and no rank
// repeats another's scan.
#pragma once

#include <vector>

#include "comm/comm.h"
#include "tree/growing_tree.h"

namespace coppice {

class FeatureShares {
 public:
  // Whether these trees' histograms, in host memory, can be divided.
  static bool suit(std::span<const GrowingTree> trees, const Slab& slab);

  FeatureShares(const Slab& slab, Comm& comm);

  // Collective. Of each histogram, only this rank's slots and the total mean anything afterwards.
  void sum(Ints histograms);

  void keep_own_slots(std::vector<HistPair>& pairs) const;
  void keep_own_features(std::span<Node> nodes, std::vector<ListedFeature>& lists) const;

  // Collective. Takes what the back end found among this rank's features, and leaves the best among all.
  void choose_best(std::span<Split> splits, std::span<int64_t> sums);

 private:
  static constexpr int64_t lanes = 2;  // gradient and hessian

  SumRange slots_of(int rank) const;
  SumRange total() const { return {slab_.slots() * lanes, lanes}; }

  const Slab& slab_;
  Comm& comm_;
  std::vector<int32_t> first_features_;  // of each rank, and then the number of features
  std::vector<std::vector<SumRange>> ranges_;
};

}  // namespace coppice
