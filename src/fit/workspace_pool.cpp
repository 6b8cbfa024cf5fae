#include "fit/workspace_pool.h"

#include "ensemble/boosting.h"
#include "ensemble/forest.h"

namespace coppice {

Workspace& WorkspacePool::whole_rank() {
  of_groups_.clear();
  if (!whole_rank_) {
    whole_rank_ = std::make_unique<Workspace>(context_.device, rows_.slab, context_.comm, plan_.whole_rank);
  }
  return *whole_rank_;
}

std::span<const std::unique_ptr<Workspace>> WorkspacePool::of_groups() {
  whole_rank_.reset();
  while (std::ssize(alone_) < plan_.thread_groups) alone_.push_back(Comm::alone());
  while (of_groups_.size() < alone_.size()) {
    of_groups_.push_back(
        std::make_unique<Workspace>(context_.device, rows_.slab, alone_[of_groups_.size()], plan_.group));
  }
  return of_groups_;
}

std::unique_ptr<Fits> WorkspacePool::start_fits(Workspace& workspace,
                                                std::vector<FitRequest> requests) const {
  if (context_.job.type == ModelType::forest)
    return start_forest(workspace, rows_, std::move(requests.at(0)));
  return start_boosting(workspace, rows_, std::move(requests));
}

}  // namespace coppice
