// report.html: one file that holds its own data, styles and scripts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/files/run_facts.h"
#include "output/insight/insights.h"
#include "scheduler/observer.h"

namespace coppice {

struct RankPlace {
  std::string host;
  std::string device;

  void serialize(auto& archive) { archive(host, device); }
};

// Rank 0's. For one thread at a time.
class ReportPage {
 public:
  // The job outlives it.
  ReportPage(std::string title, const Job& job, int64_t candidates, std::vector<RankPlace> places);

  void keep(const LoadReport& load) { load_ = load; }
  void keep(size_t search, const FinalFit& fit, const Insights& insights);

  std::string of_running(const Progress& progress, std::optional<double> seconds_left, double refresh_seconds,
                         const RunFacts& facts) const;
  std::string of_ended(const JobResult& result, Status status, const std::string& why,
                       const RunFacts& facts) const;

 private:
  struct State;
  std::string text_of(const State& state, const RunFacts& facts) const;

  std::string title_;
  const Job& job_;
  int64_t candidates_;
  LoadReport load_;
  std::vector<RankPlace> places_;
  std::map<size_t, std::string> final_fits_;  // by search, as JSON
};

}  // namespace coppice
