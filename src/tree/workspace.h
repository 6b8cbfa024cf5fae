// A back end with all that it takes to grow trees on it.
#pragma once

#include <deque>
#include <memory>

#include "comm/comm.h"
#include "tree/grower.h"

namespace coppice {

struct WorkspacePlan {
  int threads = 1;
  int trees = 1;  // that are started together
  StepLimits steps;
  StepLimits owner_steps;        // for finishing small nodes: on a CPU, those of one thread
  bool grows_by_thread = false;  // a forest on one CPU rank: each thread has whole trees and a workspace
  bool has_room_for_rows_by_slot = false;

  // Of the workspaces that grow the trees.
  int growers() const { return grows_by_thread ? threads : 1; }
  WorkspacePlan of_grower() const;
};

class Workspace {
 public:
  Workspace(Device& device, const Slab& slab, Comm& comm, const WorkspacePlan& plan);

  Backend& backend() { return *backend_; }
  Comm& comm() { return comm_; }
  const WorkspacePlan& plan() const { return plan_; }
  Workspace& grower(int thread) { return growers_.empty() ? *this : *growers_[thread]; }

  // Collective. Grows at most `plan().trees` trees to their end; every rank gets all of them.
  void grow(std::span<const TreeSpec> specs, std::span<GrowingTree> trees);
  // The same for any number of trees whose rows are given, and in all are no more than the slab's.
  void grow(const RowPacket& rows, std::span<GrowingTree> trees);

 private:
  void grow_started(std::span<GrowingTree> trees);

  Device& device_;
  const Slab& slab_;
  Comm& comm_;
  WorkspacePlan plan_;
  std::unique_ptr<Backend> backend_;
  Grower grower_;
  std::deque<Comm> alone_;
  std::vector<std::unique_ptr<Workspace>> growers_;
};

}  // namespace coppice
