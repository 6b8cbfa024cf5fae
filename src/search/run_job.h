// Reads a job's rows and, for each of its searches, tries the candidates, refits the winner and scores it.
#pragma once

#include <functional>
#include <memory>

#include "checkpoint/checkpoint.h"
#include "search/final_fit.h"
#include "search/progress.h"

namespace coppice {

// What a job needs of the layers above, in the order that it first needs them.
struct JobHooks {
  ProgressSink progress;  // on rank 0
  // Collective. It is given what the SQL step opened on this rank, and may throw InputError.
  std::function<void(std::span<const std::string>)> check_query_files;
  // Collective over the team. What it returns lets the team's devices talk.
  std::function<std::unique_ptr<DeviceReducer>(Comm& team)> connect;
  // On rank 0, once the outcome lists the searches. It may throw InputError.
  std::function<std::unique_ptr<Checkpoint>(const Identity&)> open_checkpoint;
  // On rank 0, when every score is in and the winners' fits are still to come.
  std::function<void()> keep_scores;
  // Both are collective over rank 0's team. The second returns the model's digest on rank 0.
  std::function<void(Comm& team, size_t search, const PredictedRows&)> keep_out_of_fold;
  std::function<std::string(Comm& team, size_t search, const FinalFit&)> keep_final_fit;
};

// Collective over all ranks, which are those of `context`. It returns, too, when the job is told to stop,
// with its work saved. `outcome` is kept current, so after an exception it has what was found until then.
void run_job(const JobContext& context, const JobHooks& hooks, Log& log, JobOutcome& outcome);

}  // namespace coppice
