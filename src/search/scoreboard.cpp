#include "search/scoreboard.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace coppice {

Scoreboard::Scoreboard(const Job& job, Task task, std::span<const FitGroup> groups, int folds,
                       const ProgressSink& sink)
    : sink_(sink), results_{job.search.value().scoring, folds}, folds_done_(job.candidate_count()) {
  if (results_.scorers.empty()) results_.scorers = {default_scorer(task)};
  const std::vector<double> by_scorer(results_.scorers.size() * folds);
  const std::vector<double> by_fold(folds);
  const bool with_train = job.search.value().return_train_score;
  results_.candidates.assign(job.candidate_count(),
                             {by_scorer, with_train ? by_scorer : std::vector<double>(), by_fold, by_fold});
  progress_.fits = std::ssize(groups) * folds;
  for (const FitGroup& group : groups) total_cost_ += group.round_cost * group.rounds() * folds;
}

void Scoreboard::record(int64_t candidate, int fold, const FoldScores& scores) {
  const std::scoped_lock lock(mutex_);
  CandidateScores& row = results_.candidates[candidate];
  for (size_t scorer = 0; scorer < scores.test.size(); ++scorer) {
    row.test[scorer * results_.folds + fold] = scores.test[scorer];
    if (!row.train.empty()) row.train[scorer * results_.folds + fold] = scores.train[scorer];
  }
  row.fit_seconds[fold] = scores.fit_seconds;
  row.score_seconds[fold] = scores.score_seconds;
  if (++folds_done_[candidate] < results_.folds) return;
  const double mean = spread_of(results_.test_scores(candidate, 0)).mean;
  if (!std::isnan(mean) && (!progress_.scorer || mean > progress_.best_score)) {
    progress_.scorer = results_.scorers[0];
    progress_.best_score = mean;
  }
}

void Scoreboard::add_work(double cost) {
  const std::scoped_lock lock(mutex_);
  progress_.fraction = std::min(1.0, progress_.fraction + cost / total_cost_);
  sink_(progress_);
}

void Scoreboard::finish_fits(int64_t fits, int64_t trees) {
  const std::scoped_lock lock(mutex_);
  trees_grown_ += trees;
  progress_.fits_done += fits;
  if (progress_.fits_done == progress_.fits) progress_.fraction = 1;
  sink_(progress_);
}

SearchResults Scoreboard::take_results(Log& log) {
  const std::string_view scorer = name_of(results_.scorers[0]);
  if (!progress_.scorer) {
    throw InputError(
        "no candidate has a score on every fold: {} is undefined on one, or the fits diverged. Use fewer "
        "folds or another scorer; in boosting, lower learning_rate",
        scorer);
  }
  int64_t failed = 0;
  for (int64_t i = 0; i < std::ssize(results_.candidates); ++i) {
    failed += std::isnan(spread_of(results_.test_scores(i, 0)).mean) ? 1 : 0;
  }
  if (failed > 0) {
    log.warn(fmt::format("{} of the candidates diverged or have no {} score on some fold, and rank last",
                         failed, scorer));
  }
  const std::vector<int64_t> ranks = results_.ranks(0);
  results_.best_index = std::ranges::find(ranks, 1) - ranks.begin();
  return std::move(results_);
}

}  // namespace coppice
