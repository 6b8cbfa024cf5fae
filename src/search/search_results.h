// The scores of a search's candidates, as far as they are known.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/halving.h"

namespace coppice {

struct Spread {
  double mean = 0;
  double deviation = 0;  // divides by the count
};

Spread spread_of(std::span<const double> values);

// One candidate on one fold.
struct FoldScores {
  std::vector<double> test;   // by scorer; empty if the fit failed
  std::vector<double> train;  // the same, with return_train_score
  int rounds = 0;             // of the model that was scored
  // Work that candidates share counts in full for each, up to the trees that it uses.
  double fit_seconds = 0;
  double score_seconds = 0;
  std::string failure;  // why the first scorer has no score
};

class SearchResults {
 public:
  SearchResults(std::vector<Scorer> scorers, int folds, int64_t candidates, bool with_train,
                std::vector<Rung> rungs = {});

  const std::vector<Scorer>& scorers() const { return scorers_; }  // the first picks the winner
  int folds() const { return folds_; }
  int64_t size() const { return std::ssize(standings_); }
  const std::vector<Rung>& rungs() const { return rungs_; }  // empty unless it is halving

  void set(int64_t candidate, int fold, const FoldScores& scores);

  // Halving: the best are to go up to `rung`. Each keeps its scores until it has all folds there. No
  // candidate may be pending.
  void promote_to(int rung);

  // What is still to do.
  int goal_rung(int64_t candidate) const { return standings_[candidate].goal; }
  std::optional<int> goal_trees(int64_t candidate) const { return trees_of(goal_rung(candidate)); }
  bool is_pending(int64_t candidate) const { return !is_finished(candidate) || is_climbing(candidate); }
  bool has(int64_t candidate, int fold) const;  // at its goal

  // The rest are of the last rung at which the candidate has all folds, or of the first.
  bool is_finished(int64_t candidate) const { return standings_[candidate].folds_done == folds_; }
  int rung(int64_t candidate) const { return standings_[candidate].rung; }
  std::optional<int> rung_trees(int64_t candidate) const { return trees_of(rung(candidate)); }

  // By fold, and NaN where it is not known.
  std::span<const double> test_scores(int64_t candidate, size_t scorer) const;
  std::span<const double> train_scores(int64_t candidate, size_t scorer) const;
  std::span<const double> rounds(int64_t candidate) const;
  std::span<const double> fit_seconds(int64_t candidate) const;
  std::span<const double> score_seconds(int64_t candidate) const;
  double mean_score(int64_t candidate) const { return spread_of(test_scores(candidate, 0)).mean; }

  std::string failure(int64_t candidate) const;  // on the first fold that failed; empty if none did
  std::vector<int64_t> failed() const;

  // From 1, and 0 for the unfinished. A higher rung comes first, ties share the lowest rank, and NaN is last.
  std::vector<int64_t> ranks(size_t scorer) const;
  std::optional<int64_t> best() const;  // the first of rank 1, if it has a score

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
  size_t fields_;
  std::vector<Rung> rungs_;
  std::vector<Standing> standings_;
  std::vector<double> cells_;                                // [candidate][field][fold]
  std::map<int64_t, std::pair<int, std::string>> failures_;  // by candidate: the fold and the reason
  std::map<int64_t, std::map<int, FoldScores>> climbs_;      // by candidate and fold: scores at the goal
};

}  // namespace coppice
