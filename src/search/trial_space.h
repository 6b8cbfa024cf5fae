// The parameters that `auto` varies: its own ranges, less what the job fixes, and with the job's grid.
#pragma once

#include <map>

#include "base/log.h"
#include "search/strategy.h"

namespace coppice {

struct TrialPoint {
  size_t sub_grid = 0;
  std::map<std::string, double> shares;  // by parameter: how far along its range or list, in [0, 1)
};

// What is chosen for its cost, and not searched.
struct TrialLength {
  double learning_rate = 0;
  int n_estimators = 0;
  int patience = 0;
};

class TrialSpace {
 public:
  TrialSpace(const Job& job, const SearchedTable& table) : job_(job), table_(table) {}

  std::vector<std::string> names() const;  // sorted

  // Points that do well on many tables; after those, any. The first is small.
  TrialPoint start(int64_t trial, uint64_t key) const;
  int64_t starts() const;
  TrialPoint larger(TrialPoint point, double factor) const;  // with so many times the leaves
  TrialPoint near(TrialPoint point, uint64_t key) const;

  Candidate candidate(const TrialPoint& point, const TrialLength& length, int64_t trial) const;

 private:
  const Job& job_;
  SearchedTable table_;
};

// What memory is planned for. None of them is run.
Candidates largest_trials(const Job& job, const Log& log);

}  // namespace coppice
