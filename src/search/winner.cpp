#include "search/winner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "fit/fit_plan.h"

namespace coppice {
namespace {

// At most ten, the cheapest first. Work is reckoned from trees and depths, so that it is the same on any
// machine.
std::vector<CheaperCandidate> find_cheaper_candidates(const CvResults& results, int64_t winner) {
  constexpr size_t most = 10;
  if (results.folds() < 2) return {};
  const auto cost_of = [&](int64_t candidate) {
    return group_of(results.candidate(candidate).params, candidate).round_cost *
           spread_of(results.rounds(candidate)).mean;
  };
  const Spread best = spread_of(results.test_scores(winner, 0));
  const double standard_error = best.deviation / std::sqrt(results.folds() - 1);
  const double winners_cost = cost_of(winner);

  std::vector<CheaperCandidate> cheaper;
  for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
    if (results.rung(candidate) != results.rung(winner)) continue;
    if (!(results.mean_score(candidate) >= best.mean - standard_error)) continue;
    if (const double cost = cost_of(candidate); cost < winners_cost)
      cheaper.push_back({candidate, cost / winners_cost});
  }
  std::ranges::stable_sort(cheaper, {}, [&](const CheaperCandidate& other) {
    return std::pair(other.relative_cost, -results.mean_score(other.candidate));
  });
  cheaper.resize(std::min(cheaper.size(), most));
  return cheaper;
}

void warn_of_useless_winner(const SearchResult& result, double accuracy, Log& log) {
  constexpr double rounding = 1e-12;
  if (!result.baseline || accuracy > result.baseline->accuracy + rounding) return;
  log.warn(
      fmt::format("{}the winner's accuracy, {:.4f}, is no better than the {:.4f} of always predicting the "
                  "commonest class, "
                  "{}; for unequal classes, set search.scoring to neg_log_loss or balanced_accuracy",
                  in_search(result.name), accuracy, result.baseline->accuracy,
                  in_quotes(result.schema.classes.at(result.baseline->commonest_class))));
}

}  // namespace

Verdict judge(const Job& job, const SearchResult& result, Log& log) {
  const CvResults& results = result.cv.value();
  const std::vector<int64_t> failed = results.failed();
  const std::string reason = failed.empty() ? "its folds' scores have no mean" : results.failure(failed[0]);
  const std::optional<int64_t> winner = results.best();
  if (!winner) return {.failure = "no candidate has a score on every fold. Of the first: " + reason};
  if (!failed.empty()) {
    log.warn(
        fmt::format("{}{} of the candidates failed, and rank last; cv_results.csv says why. Of the first: {}",
                    in_search(result.name), failed.size(), reason));
  }
  warn_of_useless_winner(result, results.mean_score(*winner), log);
  if (job.is_auto()) return {.winner = winner};
  return {.winner = winner, .cheaper = find_cheaper_candidates(results, *winner)};
}

}  // namespace coppice
