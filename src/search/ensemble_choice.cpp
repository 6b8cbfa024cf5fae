#include "search/ensemble_choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/api/parallel.h"
#include "kernels/api/random.h"
#include "metrics/local_rows.h"

namespace coppice {
namespace {

using Weights = std::map<int64_t, double>;  // by candidate

double mean_of_known(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (!std::isnan(value)) std::tie(sum, count) = std::pair(sum + value, count + 1);
  }
  return sum / count;
}

// Of predicting with one fold's model.
double model_cost(const CvResults& results, int64_t candidate) {
  return group_of(results.candidate(candidate).params, candidate).round_cost *
         spread_of(results.rounds(candidate)).mean;
}

// The held-out rows of all folds, joined.
class Chooser {
 public:
  Chooser(const Job& job, const SearchResult& search, const HeldOutSamples& samples, int threads)
      : job_(job),
        results_(*search.cv),
        threads_(threads),
        scorer_(choosing_scorer(job, search.schema.task)),
        link_(boosting_link(search.schema, results_.candidate(*search.winner()).params.objective)),
        models_(refits_members(job, search.schema.task) ? 1 : results_.folds()) {
    link_.type = job.type;
    link_.threshold = job.threshold;
    HeldOutSample all;
    for (const HeldOutSample& fold : samples.begin()->second) {
      const size_t number = fold_ends_.size();
      std::ranges::copy(fold.labels, std::back_inserter(all.labels));
      std::ranges::copy(fold.weights, std::back_inserter(all.weights));
      for (const int64_t query : fold.queries)
        all.queries.push_back(static_cast<int64_t>(derive_key(query, number)));
      for (const uint8_t half : fold.halves) {
        halves_[0].push_back(1 - half);
        halves_[1].push_back(half);
      }
      fold_ends_.push_back(all.labels.size());
    }
    rows_.emplace(std::move(all.labels), std::move(all.weights), all.queries);
    for (const auto& [candidate, folds] : samples) {
      costs_[candidate] = model_cost(results_, candidate);
      for (int output = 0; output < link_.outputs(); ++output) {
        for (const HeldOutSample& fold : folds)
          std::ranges::copy(std::span(fold.scores).subspan(output * fold.labels.size(), fold.labels.size()),
                            std::back_inserter(scores_[candidate]));
      }
    }
  }

  // Without `half`, on all rows. The first of `listed` sets the limit on the cost.
  Weights choose(std::span<const int64_t> listed, std::optional<int> half) const {
    constexpr int most_steps = 12;
    Weights counts;
    Weights best = {{listed[0], 1}};
    double best_score = -std::numeric_limits<double>::infinity();
    std::vector<float> sum(rows_->size() * link_.outputs());
    for (int step = 1; step <= most_steps; ++step) {
      std::vector<double> found(listed.size(), std::numeric_limits<double>::lowest());
      parallel_for(threads_, std::ssize(listed), [&](int64_t at, int) {
        Weights tried = counts;
        ++tried[listed[at]];
        if (least_cost(tried, step) > ensemble_size * costs_.at(listed[0])) return;
        std::vector<float> mean(sum.size());
        std::ranges::transform(sum, scores_.at(listed[at]), mean.begin(),
                               [&](float a, float b) { return (a + b) / static_cast<float>(step); });
        const double score = rows_->score(scorer_, link_, mean, job_.stated_params(),
                                          half ? halves_.at(*half) : std::span<const uint8_t>());
        if (!std::isnan(score)) found[at] = score;
      });
      const auto top = std::ranges::max_element(found);
      if (*top == std::numeric_limits<double>::lowest()) break;
      const int64_t chosen = listed[top - found.begin()];
      ++counts[chosen];
      std::ranges::transform(sum, scores_.at(chosen), sum.begin(), std::plus());
      if (*top <= best_score) continue;
      best_score = *top;
      best = counts;
      for (auto& [candidate, weight] : best) weight /= step;
    }
    return best;
  }

  // The mean over the folds, where each half of the rows has weights of its own.
  double score(const std::array<Weights, 2>& by_half) const {
    const size_t rows = rows_->size();
    std::vector<float> mean(rows * link_.outputs());
    for (size_t half = 0; half < 2; ++half) {
      for (const auto& [candidate, weight] : by_half.at(half)) {
        const std::vector<float>& own = scores_.at(candidate);
        for (size_t at = 0; at < mean.size(); ++at)
          mean[at] += static_cast<float>(halves_.at(half)[at % rows] * weight * own[at]);
      }
    }
    std::vector<double> by_fold;
    for (size_t fold = 0; fold < fold_ends_.size(); ++fold) {
      RowMask selected(rows);
      for (size_t row = fold == 0 ? 0 : fold_ends_[fold - 1]; row < fold_ends_[fold]; ++row)
        selected[row] = 1;
      by_fold.push_back(rows_->score(results_.scorers()[0], link_, mean, job_.stated_params(), selected));
    }
    return mean_of_known(by_fold);
  }

  // The members take turns on the folds, so that all rows count about alike.
  std::vector<EnsembleMember> deal_folds(const Weights& weights, int64_t winner) const {
    std::vector<EnsembleMember> members;
    for (const auto& [candidate, weight] : weights)
      members.push_back({candidate, weight, std::vector<int32_t>(fewest_models(weight))});
    std::ranges::stable_sort(members, std::greater(), &EnsembleMember::weight);
    for (double room = ensemble_size * costs_.at(winner) - least_cost(weights, 1);;) {
      // How far one more model lowers the variance of the mean, for its cost.
      const auto worth = [&](const EnsembleMember& member) {
        const auto count = static_cast<double>(member.folds.size());
        const double cost = costs_.at(member.candidate);
        return count < models_ && cost <= room ? member.weight * member.weight / (count * (count + 1) * cost)
                                               : 0;
      };
      EnsembleMember& next = *std::ranges::max_element(members, {}, worth);
      if (worth(next) == 0) break;
      next.folds.emplace_back();
      room -= costs_.at(next.candidate);
    }
    std::vector<std::pair<double, int32_t>> loads(models_);
    for (int32_t fold = 0; fold < models_; ++fold) loads[fold].second = fold;
    for (EnsembleMember& member : members) {
      std::ranges::sort(loads);
      for (size_t at = 0; at < member.folds.size(); ++at) {
        member.folds[at] = loads[at].second;
        loads[at].first += member.weight / static_cast<double>(member.folds.size());
      }
      std::ranges::sort(member.folds);
    }
    return members;
  }

 private:
  int fewest_models(double weight) const {
    return std::clamp(static_cast<int>(std::lround(5 * weight)), 1, models_);
  }

  double least_cost(const Weights& counts, int total) const {
    double cost = 0;
    for (const auto& [candidate, count] : counts) cost += costs_.at(candidate) * fewest_models(count / total);
    return cost;
  }

  const Job& job_;
  const CvResults& results_;
  int threads_;
  Scorer scorer_;
  Link link_;
  int models_;  // that a candidate has
  std::optional<LocalRows> rows_;
  std::vector<size_t> fold_ends_;
  std::array<RowMask, 2> halves_;
  std::map<int64_t, std::vector<float>> scores_;  // [output][row]
  std::map<int64_t, double> costs_;
};

EnsembleResult refitted_if_need_be(const Job& job, const SearchResult& search, EnsembleResult result) {
  for (EnsembleMember& member : result.members) {
    if (refits_members(job, search.schema.task)) member.folds = {all_rows};
  }
  return result;
}

}  // namespace

Shortlists::Shortlists(const CvResults& results) {
  const std::optional<int64_t> winner = results.best();
  if (!winner) return;
  const auto best = [&](size_t count, const std::function<double(int64_t)>& score_of) {
    std::vector<std::pair<double, int64_t>> field;
    for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
      if (results.rung(candidate) != results.rung(*winner) || std::isnan(results.mean_score(candidate)))
        continue;
      const double score = score_of(candidate);
      field.emplace_back(std::isnan(score) ? std::numeric_limits<double>::infinity() : -score, candidate);
    }
    std::ranges::sort(field);
    // One model has one link and one set of bins.
    const Params first = results.candidate(*winner).params;
    std::vector<int64_t> listed;
    for (auto entry = field.begin(); entry != field.end() && listed.size() < count; ++entry) {
      const Params own = results.candidate(entry->second).params;
      if (own.objective == first.objective && own.max_bin == first.max_bin) listed.push_back(entry->second);
    }
    return listed;
  };
  whole = best(size, [&](int64_t candidate) { return results.mean_score(candidate); });
  for (int half = 0; half < 2; ++half)
    by_half.at(half) = best(
        size / 2, [&](int64_t candidate) { return mean_of_known(results.half_scores(candidate, half)); });
}

std::set<int64_t> Shortlists::all() const {
  std::set<int64_t> candidates(whole.begin(), whole.end());
  for (const std::vector<int64_t>& listed : by_half) candidates.insert(listed.begin(), listed.end());
  return candidates;
}

EnsembleResult choose_greedily(const Job& job, const SearchResult& search, const HeldOutSamples& samples,
                               int threads) {
  const Shortlists lists(search.cv.value());
  const Chooser chooser(job, search, samples, threads);
  const Weights weights = chooser.choose(lists.whole, std::nullopt);
  return refitted_if_need_be(
      job, search,
      {.members = chooser.deal_folds(weights, lists.whole[0]),
       .score = chooser.score({chooser.choose(lists.by_half[1], 1), chooser.choose(lists.by_half[0], 0)}),
       .score_where_chosen = chooser.score({weights, weights})});
}

EnsembleResult choose_folds(const Job& job, const SearchResult& search) {
  const int64_t winner = search.winner().value();
  std::vector<int32_t> folds(search.folds);
  std::iota(folds.begin(), folds.end(), 0);
  const double score = search.cv->mean_score(winner);
  return refitted_if_need_be(job, search, {{{winner, 1, std::move(folds)}}, score, score});
}

}  // namespace coppice
