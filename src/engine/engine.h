// The library's front door: a job and its rows go in, and results come out. Nothing here exits, prints,
// handles a signal or keeps state between calls, so several searches may run in one process. docs/library.md
// has an example.
#pragma once

#include "checkpoint/checkpoint.h"
#include "comm/placement.h"
#include "engine/make_job.h"
#include "io/memory/memory_table.h"
#include "scheduler/observer.h"
#include "search/strategy.h"

namespace coppice {

// All may be left out. What they point to outlives the call.
struct SearchOptions {
  Comm* comm = nullptr;  // none: this process alone
  const StopToken* stop = nullptr;
  Observer* observer = nullptr;
  // On rank 0. It may throw InputError. Without it nothing is saved.
  std::function<Checkpoint(const Identity&)> open_checkpoint;
  StrategyMaker strategy = make_strategy;

  // For a caller that has chosen these itself. Otherwise they go by the job's `run`.
  const Placement* placement = nullptr;
  Device* device = nullptr;
  double seconds_spent = 0;  // of run.time_limit
};

// Collective. Reads the rows and, for each of the job's searches, tries the candidates, refits the winner and
// scores it. Told to stop, it saves its work and returns what it has; or it throws Stopped, if it was reading
// rows. It throws InputError on all ranks if the job or the rows are wrong. After any other exception the
// other ranks may be waiting, so the caller should end them.
JobResult run_search(const Job& job, const TableSource& source, const SearchOptions& options = {});

}  // namespace coppice
