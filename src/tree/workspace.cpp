#include "tree/workspace.h"

#include "tree/hand_over.h"

namespace coppice {

WorkspacePlan WorkspacePlan::of_grower() const {
  if (!grows_by_thread) return *this;
  WorkspacePlan plan{.steps = owner_steps};
  plan.steps.tree_bytes = steps.tree_bytes / threads;
  return plan;
}

Workspace::Workspace(Device& device, const Slab& slab, Comm& comm, const WorkspacePlan& plan)
    : device_(device),
      slab_(slab),
      comm_(comm),
      plan_(plan),
      backend_(device.open(slab, {plan.threads, int64_t{slab.rows} * plan.trees, plan.steps.pool_size(),
                                  plan.has_room_for_rows_by_slot})),
      grower_(*backend_, slab, comm, plan.steps) {
  for (int thread = 0; plan.grows_by_thread && thread < plan.threads; ++thread)
    growers_.push_back(
        std::make_unique<Workspace>(device, slab, alone_.emplace_back(Comm::alone()), plan.of_grower()));
}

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
