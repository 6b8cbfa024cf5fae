// Runs a job through the engine, and makes its report and its result files as the results come.
#pragma once

#include "engine/engine.h"
#include "output/files/result_files.h"
#include "output/page/live_page.h"

namespace coppice {

class JobRecorder : public Observer {
 public:
  // All of these outlive the recorder.
  struct Setting {
    Comm& world;
    const Job& job;
    const Placement& placement;
    Device& device;
    Log& log;
    const Stopwatch& since_start;
    OutputFolder* folder = nullptr;  // on rank 0. Without one there is the report alone, and no checkpoint
  };

  // Collective. Throws InputError on all ranks if somebody else's file is in the way.
  JobRecorder(const Setting& setting, const std::string& title);

  // Collective, and throws as run_search does. If it throws, the results so far have been written.
  JobResult run(const TableSource& source, const StopToken& stop, StrategyMaker strategy = make_strategy);

  // Collective. How the job ran.
  RunFacts gather_facts(const JobResult& result) const;

  // On rank 0. `why` is the reason that the job stopped or failed. Returns false, and leaves the earlier
  // results where they are, if the job failed before it found anything.
  bool publish(const JobResult& result, RunFacts& facts, const std::string& why);
  std::string page(const JobResult& result, const RunFacts& facts, const std::string& why);

 protected:
  void on_log(Log::Level level, const std::string& text) override;
  void on_progress(const Progress& progress) override;
  void on_rows(const Dataset& data, const LoadReport& report) override;
  void on_searches(std::span<const SearchResult> searches) override;
  void on_scores() override;
  bool take_out_of_fold(Comm& team, size_t search, const PredictedRows& rows) override;
  void on_fitted_rows(const FittedRows& fit) override;
  bool take_final_fit(Comm& team, size_t search, const FinalFit& fit) override;
  void on_failure(JobResult&& so_far) override { before_failure_ = std::move(so_far); }

 private:
  RunFacts facts_of(std::vector<RankFacts> ranks) const;
  void write(const JobResult& result, RunFacts& facts, const std::string& why);
  void salvage(Status status, const std::string& reason);

  Setting setting_;
  std::optional<ResultFiles> files_;
  std::optional<ReportPage> page_;     // on rank 0
  std::optional<LivePage> live_page_;  // where the folder is
  Insights insights_;                  // of the final fit that is under way
  JobResult before_failure_;
  double view_seconds_ = 0;
  double explain_seconds_ = 0;
};

// Empty if no search has failed.
std::string first_failure(const JobResult& result);

}  // namespace coppice
