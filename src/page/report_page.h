// report.html: one file that holds its own data, styles and scripts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/run_facts.h"
#include "search/final_fit.h"
#include "search/progress.h"

namespace coppice {

struct RankPlace {
  std::string host;
  std::string device;
};

// Collective. By rank.
std::vector<RankPlace> gather_places(Comm& world, const RankPlace& own);

// Rank 0's. For one thread at a time.
class ReportPage {
 public:
  // The job and the outcome outlive it.
  ReportPage(std::string title, const Job& job, const JobOutcome& outcome, std::vector<RankPlace> places);

  void keep(size_t search, const FinalFit& fit);

  std::string of_running(const Progress& progress, std::optional<double> seconds_left, double refresh_seconds,
                         const RunFacts& facts) const;
  std::string of_ended(Status status, const std::string& why, const RunFacts& facts) const;

 private:
  struct State;
  std::string text_of(const State& state, const RunFacts& facts) const;

  std::string title_;
  const Job& job_;
  const JobOutcome& outcome_;
  std::vector<RankPlace> places_;
  std::map<size_t, std::string> final_fits_;  // by search, as JSON
};

}  // namespace coppice
