#include "search/halving.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <utility>

namespace coppice {

namespace {

class Halving final : public Strategy {
 public:
  Halving(std::vector<Rung> rungs, std::shared_ptr<const Candidates> all)
      : rungs_(std::move(rungs)), next_{.added = std::move(all)} {}

  std::vector<Rung> rungs() const override { return rungs_; }

  std::optional<Wave> ask() override {
    if (asked_ == std::ssize(rungs_)) return std::nullopt;
    next_.name = fmt::format("Rung {}/{}", ++asked_, rungs_.size());
    next_.keeps_trees = asked_ < std::ssize(rungs_);
    return std::exchange(next_, {});
  }

  void tell(const CvResults& results) override {
    if (asked_ == std::ssize(rungs_)) return;
    std::vector<std::pair<double, int64_t>> field;  // ascending is best first
    for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
      const double mean = results.mean_score(candidate);
      if (results.rung(candidate) == asked_ - 1 && !std::isnan(mean)) field.emplace_back(-mean, candidate);
    }
    std::ranges::sort(field);
    field.resize(std::min(std::ssize(field), rungs_[asked_].candidates));
    for (const auto& [loss, candidate] : field) next_.promoted.push_back(candidate);
  }

 private:
  std::vector<Rung> rungs_;
  Wave next_;
  int asked_ = 0;
};

}  // namespace

// Divisions alone, because a logarithm could round another way on another machine.
std::vector<Rung> halving_rungs(int64_t candidates, int trees, double factor) {
  constexpr int most_steps = 1000;  // for a factor that is all but 1
  std::vector<double> scales = {1};
  const auto room = static_cast<double>(std::min<int64_t>(candidates, trees));
  while (scales.back() * factor <= room && scales.size() < most_steps)
    scales.push_back(scales.back() * factor);

  std::vector<Rung> rungs;
  for (size_t step = 0; step < scales.size(); ++step) {
    const Rung rung{static_cast<int>(std::lround(trees / scales[scales.size() - 1 - step])),
                    static_cast<int64_t>(std::ceil(static_cast<double>(candidates) / scales[step]))};
    if (rungs.empty() || rung.trees > rungs.back().trees) rungs.push_back(rung);
  }
  return rungs;
}

std::unique_ptr<Strategy> halve(const Job& job, std::shared_ptr<const Candidates> planned) {
  std::vector<Rung> rungs =
      halving_rungs(planned->count, planned->at(0).params.n_estimators, job.search->factor);
  return std::make_unique<Halving>(std::move(rungs), std::move(planned));
}

}  // namespace coppice
