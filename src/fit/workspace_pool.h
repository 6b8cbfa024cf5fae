// The workspaces of a resource plan, and the fits that are started on them.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "fit/resources.h"

namespace coppice {

// Fits use the whole rank's workspace or those of its groups of threads, so asking for one kind closes
// the other.
class WorkspacePool {
 public:
  WorkspacePool(const JobContext& context, const BinnedTable& table, const ResourcePlan& plan)
      : WorkspacePool(context, table, plan, table.training()) {}
  // For rows that one fit has to itself.
  WorkspacePool(const JobContext& context, const BinnedTable& table, const ResourcePlan& plan,
                const TrainingRows& rows)
      : context_(context), table_(table), plan_(plan), rows_(rows) {}

  const JobContext& context() const { return context_; }
  const BinnedTable& table() const { return table_; }
  const TrainingRows& rows() const { return rows_; }
  const ResourcePlan& plan() const { return plan_; }

  Workspace& whole_rank();
  std::span<const std::unique_ptr<Workspace>> of_groups();

  // Collective over the workspace's ranks. A forest is one request.
  std::unique_ptr<Fits> start_fits(Workspace& workspace, std::vector<FitRequest> requests) const;

 private:
  JobContext context_;
  const BinnedTable& table_;
  ResourcePlan plan_;
  const TrainingRows& rows_;
  std::unique_ptr<Workspace> whole_rank_;
  std::deque<Comm> alone_;
  std::vector<std::unique_ptr<Workspace>> of_groups_;
};

}  // namespace coppice
