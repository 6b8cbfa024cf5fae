// Takes a batch of fits through their rounds: it stops them early, scores them on the way, and saves them.
// Every fit of a job goes through here, be it of a fold or the final one.
#pragma once

#include <functional>

#include "fit/early_stopping.h"
#include "fit/work_queue.h"
#include "fit/workspace_pool.h"

namespace coppice {

// A team, or a group of threads with fits of its own.
struct Worker {
  const WorkspacePool& pool;
  Workspace& workspace;
  WorkQueue* queue = nullptr;  // on the first rank of the team
  int number = 0;
  int batch_size = 1;  // the fits that it takes at once
  bool is_main_thread = true;
};

// A fit as it stands. At a milestone with early stopping, that is at its best round so far.
struct FitState {
  const FitOrder& order;
  const Params& params;
  const FitRowMasks& rows;
  Link link;
  std::span<const float> margins;
  int rounds = 0;
  const TrainingRows& training;
};

// A boosting fit that has just finished a round. Its margins are still in the back end.
struct RoundState {
  const Params& params;
  const FitRowMasks& rows;
  Link link;
  Workspace& workspace;  // its own, if it has category statistics
  FitSlot slot = 0;
};

// For the winner's fits. All are collective, and all but `on_failure` may be left empty.
struct FitWatcher {
  std::function<void(const RoundState&)> after_round;
  std::function<void(const FitState&)> at_milestone;
  std::function<void(const FitState&, Model)> take_model;  // after `at_milestone`
  std::function<void(const std::string& reason)> on_failure;
  bool needs_margins = true;
};

// Collective over the worker's ranks. There are at most `worker.batch_size` orders. Returns false if
// the job must stop, with the fits saved.
bool run_batch(const Worker& worker, Orders orders, const FitWatcher& watcher = {});

}  // namespace coppice
