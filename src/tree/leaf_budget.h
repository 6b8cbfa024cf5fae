// max_leaves. XGBoost takes splits one at a time, in an order. To keep steps wide, likely splits are explored
// ahead of their turn, and those whose turn never comes are undone.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "tree/growing_tree.h"

namespace coppice {

class LeafBudget {
 public:
  explicit LeafBudget(GrowingTree& tree) : tree_(&tree), states_(1), awaited_{0} {}

  // The node has its split, or is known to have none.
  void settle(int32_t node);

  // Takes every split whose turn has come. Returns the split nodes whose children should now be explored.
  std::vector<int32_t> advance();

  // Turns the nodes whose splits were not taken back into leaves.
  void undo_untaken();

 private:
  struct State {
    bool settled = false;
    bool explored = false;
    bool taken = false;
  };

  bool admit_awaited();
  void explore(int32_t node, std::vector<int32_t>& to_explore);

  GrowingTree* tree_;
  std::vector<State> states_;
  std::vector<int32_t> awaited_;  // the children of the last split taken
  std::map<std::pair<float, int32_t>, int32_t> queue_;
  int32_t admitted_ = 0;
  int leaves_ = 1;
};

}  // namespace coppice
