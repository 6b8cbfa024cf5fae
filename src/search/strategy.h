// Which candidates are fitted next. A strategy is asked for a wave of them, and is then told their scores.
#pragma once

#include <array>
#include <memory>

#include "model/model.h"
#include "search/cv_results.h"

namespace coppice {

// Candidates whose fits may all run at once.
struct Wave {
  std::string name = "Search";  // for the progress line
  // They are numbered on from the earlier ones. Memory is planned for the job's own candidates, so these
  // should be no larger, and have a max_bin that one of those has.
  std::shared_ptr<const Candidates> added;
  std::vector<int64_t> promoted;  // earlier candidates, which go on to their next rung
  bool keeps_trees = false;       // because the next wave may promote them
  bool wants_models = false;
};

// What a strategy may know of the rows. It is the same on any ranks.
struct SearchedTable {
  double rows = 0;  // that a fold's fit learns from
  int folds = 0;
  int outputs = 1;
  double features = 0;
  double entries_per_row = 0;                  // that a histogram adds up
  double slots = 0;                            // of a histogram
  double hessian = 1;                          // of an average row, at the start
  int64_t most_categories = 0;                 // of a feature
  std::array<double, 3> statistic_features{};  // by StatisticsLevel
};

// One serves one search, on rank 0. It must choose by the job and the scores alone, so that a rerun finds its
// fits in the checkpoint.
class Strategy {
 public:
  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  // The numbers of trees at which candidates are scored. Empty: each at its own n_estimators.
  virtual std::vector<Rung> rungs() const { return {}; }

  virtual void begin(const SearchedTable& /*table*/) {}
  virtual std::optional<Wave> ask() = 0;  // none ends the search
  virtual void tell(const CvResults& /*results*/) {}

  // Before `tell`, if the wave wants models: by fold, for each of its candidates that did not fail.
  virtual void receive(int64_t /*candidate*/, std::vector<Model>&& /*fold_models*/) {}
};

// `planned` are the job's own candidates.
using StrategyMaker =
    std::function<std::unique_ptr<Strategy>(const Job& job, std::shared_ptr<const Candidates> planned)>;

// Both go by search.strategy. A job without a search has one candidate.
Candidates planned_candidates(const Job& job, const Log& log = {});
std::unique_ptr<Strategy> make_strategy(const Job& job, std::shared_ptr<const Candidates> planned);

// The parameters that differ between candidates, sorted.
std::vector<std::string> varied_names(const Job& job);

// What the rows of their table are made of.
Candidates random_candidates(const Job& job, const Log& log);
std::unique_ptr<Strategy> try_all(const Job& job, std::shared_ptr<const Candidates> planned);
std::unique_ptr<Strategy> tune(const Job& job, std::shared_ptr<const Candidates> planned);
std::unique_ptr<Strategy> halve(const Job& job, std::shared_ptr<const Candidates> planned);

}  // namespace coppice
