#include "search/cv_results.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace coppice {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// The test scores follow these, and then the training scores.
enum CellField : size_t { rounds_field, fit_seconds_field, score_seconds_field, first_score_field };

}  // namespace

Spread spread_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

CvResults::CvResults(std::vector<Scorer> scorers, int folds, bool with_train, std::vector<Rung> rungs,
                     bool with_halves)
    : scorers_(std::move(scorers)),
      folds_(folds),
      test_fields_(scorers_.size() + (with_halves ? 2 : 0)),
      fields_(first_score_field + test_fields_ + (with_train ? scorers_.size() : 0)),
      rungs_(std::move(rungs)) {}

void CvResults::add(std::shared_ptr<const Candidates> candidates) {
  const int64_t first = size();
  standings_.resize(first + candidates->count);
  cells_.resize(offset(size(), 0), unknown);
  candidates_[first] = std::move(candidates);
}

void CvResults::keep_first(int64_t candidates) {
  standings_.resize(candidates);
  cells_.resize(offset(candidates, 0));
  candidates_.erase(candidates_.lower_bound(candidates), candidates_.end());
  failures_.erase(failures_.lower_bound(candidates), failures_.end());
}

Candidate CvResults::candidate(int64_t index) const {
  const auto& [first, candidates] = *std::prev(candidates_.upper_bound(index));
  return candidates->at(index - first);
}

void CvResults::set(int64_t candidate, int fold, const FoldScores& scores) {
  if (!is_climbing(candidate)) {
    write(candidate, fold, scores);
    return;
  }
  std::map<int, FoldScores>& climb = climbs_[candidate];
  climb[fold] = scores;
  if (std::ssize(climb) < folds_) return;
  standings_[candidate] = {.rung = goal_rung(candidate), .goal = goal_rung(candidate)};
  std::ranges::fill(std::span(cells_).subspan(offset(candidate, 0), fields_ * folds_), unknown);
  for (const auto& [own_fold, own_scores] : climb) write(candidate, own_fold, own_scores);
  climbs_.erase(candidate);
}

void CvResults::write(int64_t candidate, int fold, const FoldScores& scores) {
  if (!has(candidate, fold)) ++standings_[candidate].folds_done;
  const auto cell = [&](size_t field) -> double& { return cells_[offset(candidate, field) + fold]; };
  cell(rounds_field) = scores.rounds;
  cell(fit_seconds_field) = scores.fit_seconds;
  cell(score_seconds_field) = scores.score_seconds;
  for (size_t i = 0; i < scores.test.size(); ++i) cell(first_score_field + i) = scores.test[i];
  for (size_t i = 0; i < scores.train.size(); ++i)
    cell(first_score_field + test_fields_ + i) = scores.train[i];
  if (scores.failure.empty()) return;
  const auto [known, is_new] = failures_.try_emplace(candidate, fold, scores.failure);
  if (fold < known->second.first) known->second = {fold, scores.failure};
}

bool CvResults::has(int64_t candidate, int fold) const {
  if (!is_climbing(candidate)) return !std::isnan(rounds(candidate)[fold]);
  const auto climb = climbs_.find(candidate);
  return climb != climbs_.end() && climb->second.contains(fold);
}

void CvResults::promote(int64_t candidate) {
  if (rung(candidate) + 1 >= std::ssize(rungs_))
    throw std::invalid_argument("a candidate is promoted past the last rung");
  standings_[candidate].goal = rung(candidate) + 1;
}

bool CvResults::has_pending() const {
  for (int64_t candidate = 0; candidate < size(); ++candidate) {
    if (is_pending(candidate)) return true;
  }
  return false;
}

std::optional<int> CvResults::trees_of(int rung) const {
  if (rungs_.empty()) return std::nullopt;
  return rungs_[rung].trees;
}

std::span<const double> CvResults::cells(int64_t candidate, size_t field) const {
  return std::span(cells_).subspan(offset(candidate, field), folds_);
}

std::span<const double> CvResults::test_scores(int64_t candidate, size_t scorer) const {
  return cells(candidate, first_score_field + scorer);
}

std::span<const double> CvResults::train_scores(int64_t candidate, size_t scorer) const {
  return cells(candidate, first_score_field + test_fields_ + scorer);
}

std::span<const double> CvResults::rounds(int64_t candidate) const { return cells(candidate, rounds_field); }

std::span<const double> CvResults::fit_seconds(int64_t candidate) const {
  return cells(candidate, fit_seconds_field);
}

std::span<const double> CvResults::score_seconds(int64_t candidate) const {
  return cells(candidate, score_seconds_field);
}

std::string CvResults::failure(int64_t candidate) const {
  const auto found = failures_.find(candidate);
  return found == failures_.end() ? "" : found->second.second;
}

std::vector<int64_t> CvResults::failed() const {
  std::vector<int64_t> candidates;
  for (const auto& failure : failures_) {
    if (is_finished(failure.first)) candidates.push_back(failure.first);
  }
  return candidates;
}

std::vector<int64_t> CvResults::ranks(size_t scorer) const {
  using Merit = std::pair<int, double>;
  const auto merit_of = [&](int64_t candidate) {
    const double mean = spread_of(test_scores(candidate, scorer)).mean;
    return std::isnan(mean) ? Merit{-1, 0} : Merit{rung(candidate), mean};
  };
  std::vector<Merit> descending;
  for (int64_t candidate = 0; candidate < size(); ++candidate) {
    if (is_finished(candidate)) descending.push_back(merit_of(candidate));
  }
  std::ranges::sort(descending, std::greater());
  std::vector<int64_t> places(size());
  for (int64_t candidate = 0; candidate < size(); ++candidate) {
    if (!is_finished(candidate)) continue;
    places[candidate] =
        1 + (std::ranges::lower_bound(descending, merit_of(candidate), std::greater()) - descending.begin());
  }
  return places;
}

std::optional<int64_t> CvResults::best_of_first(int64_t candidates) const {
  std::optional<int64_t> winner;
  std::pair<int, double> merit;
  for (int64_t candidate = 0; candidate < candidates; ++candidate) {
    const std::pair own(rung(candidate), mean_score(candidate));
    if (std::isnan(own.second) || (winner && own <= merit)) continue;
    winner = candidate;
    merit = own;
  }
  return winner;
}

}  // namespace coppice
