#include "tree/workspace.h"

#include "tree/hand_over.h"

namespace coppice {

void Workspace::grow(std::span<const TreeSpec> specs, std::span<GrowingTree> trees) {
  backend_->start_trees(specs);
  grow_started(trees);
}

void Workspace::grow(const RowPacket& rows, std::span<GrowingTree> trees) {
  std::vector<SplitRule> rules;
  for (const GrowingTree& tree : trees) rules.push_back(tree.rule.split);
  backend_->adopt_trees(rules, rows);
  grow_started(trees);
}

void Workspace::grow_started(std::span<GrowingTree> trees) {
  const std::vector<OpenNode> small_nodes = grower_.grow(trees);
  if (!small_nodes.empty()) hand_over({device_, *backend_, slab_, comm_, plan_}, trees, small_nodes);
}

}  // namespace coppice
