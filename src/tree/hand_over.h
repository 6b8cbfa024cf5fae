// Deep in a forest a node's histogram is larger than its rows. So the rows go to one rank, which grows the
// subtree alone. Sums are integers, so it is the subtree that all ranks would have grown together.
#pragma once

#include "tree/workspace.h"

namespace coppice {

struct Home {
  Device& device;
  Backend& backend;  // holds the nodes' local rows
  const Slab& slab;
  Comm& comm;
  const WorkspacePlan& plan;
};

// Collective. Grows the nodes' subtrees at their owners, and grafts them onto every rank's trees.
void hand_over(const Home& home, std::span<GrowingTree> trees, std::span<const OpenNode> nodes);

}  // namespace coppice
