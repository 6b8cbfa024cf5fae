#include "tree/workbench.h"

#include "tree/hand_over.h"

namespace coppice {

void Workbench::grow(std::span<const TreeSpec> specs, std::span<GrowingTree> trees) {
  backend_->start_trees(specs);
  const std::vector<OpenNode> small_nodes = grower_.grow(trees);
  if (!small_nodes.empty()) hand_over({device_, *backend_, slab_, comm_, plan_}, trees, small_nodes);
}

}  // namespace coppice
