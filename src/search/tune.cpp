// strategy: auto. Good starting points come first, and then points near the best so far. Each trial may cost
// a little more than the last, which it spends on a lower learning rate. Cost is counted, never timed, so the
// trials are the same on any machine, and whatever the budget.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "fit/fit_plan.h"
#include "kernels/api/random.h"
#include "search/trial_space.h"
#include "statistics/statistic_columns.h"

namespace coppice {
namespace {

constexpr int64_t most_trials = 100'000;

double levels_of(const Params& params) {
  const double depth = params.max_depth == 0 ? 16 : params.max_depth;
  return params.max_leaves == 0 ? depth : std::min(depth, 1.7 * portable_log(1.0 + params.max_leaves));
}

// Of one round on one fold, in about the nanoseconds of one core.
double round_work(const SearchedTable& table, const Params& params, ModelType type) {
  const double added = table.statistic_features.at(static_cast<size_t>(params.category_statistics));
  if (type == ModelType::forest) {
    const Amount drawn = params.max_features.value_or(Amount{Amount::Kind::sqrt});
    const double features = table.features + added;
    const double scanned = drawn.kind == Amount::Kind::fraction ? drawn.number * features
                           : drawn.kind == Amount::Kind::count  ? drawn.number
                                                                : std::sqrt(features);
    return table.rows * 12 * (4 + std::min(scanned, 3 * table.entries_per_row));
  }
  const double levels = levels_of(params);
  const double rows = table.rows * params.subsample;
  const double drawn = params.colsample_bytree * params.colsample_bynode;
  const bool sums_drawn_alone = table.entries_per_row == table.features && 6 * drawn <= 1;
  const double by_rows =
      table.rows * (5 + levels) + rows * (table.entries_per_row + added) *
                                      (sums_drawn_alone ? 0.6 * drawn * levels : 0.2 + 0.09 * levels);
  const double most_nodes =
      std::min(std::sqrt(rows) * levels / 4, params.max_leaves == 0 ? 1e9 : 1.5 * params.max_leaves);
  const double nodes = 1 / (portable_exp(-levels * std::numbers::ln2) + 1 / most_nodes);
  const double slots = table.slots + statistic_bins * added;
  return table.outputs *
         (by_rows + nodes * (1500 + slots * (sums_drawn_alone ? 1.4 * drawn : 0.6 + 0.8 * drawn)) + 10'000);
}

class Tuner final : public Strategy {
 public:
  explicit Tuner(const Job& job)
      : job_(job), limit_(job.search.value().n_iter > 0 ? job.search->n_iter : most_trials) {}

  void begin(const SearchedTable& table) override { space_.emplace(job_, table_ = table); }

  std::optional<Wave> ask() override {
    const int64_t done = std::ssize(trials_);
    if (done == limit_) return std::nullopt;
    const int64_t size = done == 0 ? 1
                                   : std::clamp<int64_t>(is_large() ? done / 2 : done - 1, is_large() ? 1 : 3,
                                                         largest_auto_wave);
    std::vector<Candidate> added;
    for (int64_t trial = done; trial < std::min(limit_, done + size); ++trial)
      added.push_back(propose(trial));
    return Wave{.name = "Tune",
                .added = std::make_shared<Candidates>(
                    Candidates{std::ssize(added), [added](int64_t index) { return added.at(index); }})};
  }

  void tell(const CvResults& results) override {
    ranked_.clear();
    for (int64_t index = 0; index < results.size(); ++index) {
      Trial& trial = trials_[index];
      trial.rounds = spread_of(results.rounds(index)).mean;
      if (!std::isnan(results.mean_score(index))) ranked_.push_back(index);
    }
    std::ranges::stable_sort(ranked_, std::greater(),
                             [&](int64_t index) { return results.mean_score(index); });
  }

 private:
  struct Trial {
    TrialPoint point;
    Params params;
    double rounds = 0;  // that early stopping kept

    bool was_cut_short() const { return rounds > 0.85 * params.n_estimators; }
  };

  bool is_large() const { return table_.folds == 1; }

  // Of a trial's fit on one fold. On a large table a few trials take the whole budget, so they grow faster.
  double allowance(int64_t trial, double work) const {
    const auto number = static_cast<double>(trial);
    const double usual = 1e9 / table_.folds * (1 + number / 6);
    return std::max(
        usual, work * (is_large() ? 70 * portable_exp(0.6 * std::min(number - 1, 10.0)) : 80 + 10 * number));
  }

  TrialLength length_for(int64_t trial, const Params& params, const Trial* like) const {
    const double work = round_work(table_, params, job_.type);
    if (job_.type == ModelType::forest)
      return {0,
              trial == 0 ? 16 : static_cast<int>(std::clamp(allowance(trial, work / 2) / work, 32.0, 500.0)),
              0};
    if (trial == 0 || like == nullptr) return {0.4, 20, 5};

    // The learning rate times the best round is nearly constant, and shallower trees need more of it.
    const double distance = like->rounds * like->params.learning_rate * (like->was_cut_short() ? 2.5 : 1) *
                            levels_of(like->params) / levels_of(params);
    const double rounds = std::min(allowance(trial, work) / work, 3000.0);
    const double rate =
        std::clamp(distance / rounds, std::max(0.01, 0.045 / (1 + static_cast<double>(trial) / 12)),
                   table_.outputs > 1 ? 0.5 : 0.3);
    // The job may have fixed the rate.
    const double used = space_->candidate(trials_.back().point, {rate, 1, 1}, trial).params.learning_rate;
    const double patience = std::clamp(2 / std::max(used, 1e-3), 10.0, 200.0);
    return {rate,
            static_cast<int>(std::max((is_large() ? 1.3 : 2) * rounds,
                                      used < rate / 1.2 ? std::min(2 * distance / used, 1e4) : 0) +
                             patience),
            static_cast<int>(patience)};
  }

  Candidate propose(int64_t trial) {
    const uint64_t key = derive_key(derive_key(job_.seed, Purpose::candidate), trial);
    // After the first wave, starting points alternate with steps from the best; later one in eight is drawn
    // anew.
    const bool explores = ranked_.empty() || (!is_large() && trial < 4) || (is_large() && trial < 3) ||
                          trial % (started_ < space_->starts() ? 2 : 8) == 1;
    size_t place = 0;
    while (!explores && place + 1 < ranked_.size() && trial >= 8 && derive_key(key, place) % 100 < 60)
      ++place;
    const std::optional<Trial> like = ranked_.empty() ? std::nullopt : std::optional(trials_[ranked_[place]]);
    TrialPoint point = explores ? space_->start(started_++, key) : space_->near(like->point, key);
    // Where long steps were still too few, the trees are too small.
    if (like && ranked_[place] > 0 && like->was_cut_short() && like->params.learning_rate >= 0.1)
      point = space_->larger(explores ? point : like->point, 3);
    const Params rough =
        space_->candidate(trials_.emplace_back(Trial{std::move(point)}).point, {1, 1, 1}, trial).params;
    Candidate candidate =
        space_->candidate(trials_.back().point, length_for(trial, rough, like ? &*like : nullptr), trial);
    trials_.back().params = candidate.params;
    return candidate;
  }

  const Job& job_;
  int64_t limit_;
  SearchedTable table_;
  std::optional<TrialSpace> space_;
  std::vector<Trial> trials_;
  std::vector<int64_t> ranked_;  // of the earlier waves, the best first
  int64_t started_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): all strategies are made alike
std::unique_ptr<Strategy> tune(const Job& job, std::shared_ptr<const Candidates> /*planned*/) {
  return std::make_unique<Tuner>(job);
}

}  // namespace coppice
