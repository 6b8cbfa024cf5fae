// The scores of a search's candidates, as far as they are known.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/job.h"
#include "fit/results.h"

namespace coppice {

struct Spread {
  double mean = 0;
  double deviation = 0;  // divides by the count
};

Spread spread_of(std::span<const double> values);

struct Rung {
  int trees = 0;  // boosting rounds, or trees of a forest
  int64_t candidates = 0;

  bool operator==(const Rung&) const = default;
};

class CvResults {
 public:
  CvResults(std::vector<Scorer> scorers, int folds, bool with_train, std::vector<Rung> rungs = {},
            bool with_halves = false);

  const std::vector<Scorer>& scorers() const { return scorers_; }  // the first picks the winner
  int folds() const { return folds_; }
  int64_t size() const { return std::ssize(standings_); }
  const std::vector<Rung>& rungs() const { return rungs_; }  // empty unless it is halving

  Candidate candidate(int64_t index) const;

  void add(std::shared_ptr<const Candidates> candidates);
  void set(int64_t candidate, int fold, const FoldScores& scores);

  void keep_first(int64_t candidates);
  void promote(int64_t candidate);  // to its next rung. It keeps its scores until it has all folds there

  // What is still to do.
  int goal_rung(int64_t candidate) const { return standings_[candidate].goal; }
  std::optional<int> goal_trees(int64_t candidate) const { return trees_of(goal_rung(candidate)); }
  bool is_pending(int64_t candidate) const { return !is_finished(candidate) || is_climbing(candidate); }
  bool has_pending() const;
  bool has(int64_t candidate, int fold) const;  // at its goal

  // The rest are of the last rung at which the candidate has all folds, or of the first.
  bool is_finished(int64_t candidate) const { return standings_[candidate].folds_done == folds_; }
  int rung(int64_t candidate) const { return standings_[candidate].rung; }
  std::optional<int> rung_trees(int64_t candidate) const { return trees_of(rung(candidate)); }

  // By fold, and NaN where it is not known.
  std::span<const double> test_scores(int64_t candidate, size_t scorer) const;
  std::span<const double> train_scores(int64_t candidate, size_t scorer) const;
  std::span<const double> half_scores(int64_t candidate, int half) const {
    return test_scores(candidate, scorers_.size() + half);
  }
  std::span<const double> rounds(int64_t candidate) const;
  std::span<const double> fit_seconds(int64_t candidate) const;
  std::span<const double> score_seconds(int64_t candidate) const;
  double mean_score(int64_t candidate) const { return spread_of(test_scores(candidate, 0)).mean; }

  std::string failure(int64_t candidate) const;  // on the first fold that failed; empty if none did
  std::vector<int64_t> failed() const;

  // From 1, and 0 for the unfinished. A higher rung comes first, ties share the lowest rank, and NaN is last.
  std::vector<int64_t> ranks(size_t scorer) const;
  // The first of rank 1, if it has a score.
  std::optional<int64_t> best() const { return best_of_first(size()); }
  std::optional<int64_t> best_of_first(int64_t candidates) const;

 private:
  struct Standing {
    int32_t rung = 0;
    int32_t goal = 0;
    int32_t folds_done = 0;
  };

  bool is_climbing(int64_t candidate) const { return goal_rung(candidate) > rung(candidate); }
  std::optional<int> trees_of(int rung) const;
  void write(int64_t candidate, int fold, const FoldScores& scores);
  size_t offset(int64_t candidate, size_t field) const { return (candidate * fields_ + field) * folds_; }
  std::span<const double> cells(int64_t candidate, size_t field) const;

  std::vector<Scorer> scorers_;
  int folds_;
  size_t test_fields_;
  size_t fields_;
  std::vector<Rung> rungs_;
  std::map<int64_t, std::shared_ptr<const Candidates>> candidates_;  // by the number of their first
  std::vector<Standing> standings_;
  std::vector<double> cells_;                                // [candidate][field][fold]
  std::map<int64_t, std::pair<int, std::string>> failures_;  // by candidate: the fold and the reason
  std::map<int64_t, std::map<int, FoldScores>> climbs_;      // by candidate and fold: scores at the goal
};

}  // namespace coppice
