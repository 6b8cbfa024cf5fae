#include "search/strategy.h"
#include "search/trial_space.h"

namespace coppice {
namespace {

struct StrategyRow {
  Candidates (*candidates)(const Job&, const Log&);
  std::unique_ptr<Strategy> (*make)(const Job&, std::shared_ptr<const Candidates>);
};

const StrategyRow& strategy_row(const Job& job) {
  constexpr auto combinations = [](const Job& any, const Log&) { return grid_candidates(any); };
  static constexpr std::array<StrategyRow, strategy_names.size()> table = {{
      {combinations, try_all},       // grid
      {random_candidates, try_all},  // random
      {combinations, halve},         // halving
      {largest_trials, tune},        // auto
  }};
  return table.at(static_cast<size_t>(job.search ? job.search->strategy : StrategyKind::grid));
}

}  // namespace

std::vector<std::string> varied_names(const Job& job) {
  return job.is_auto() ? TrialSpace(job, {}).names() : job.grid_names();
}

Candidates planned_candidates(const Job& job, const Log& log) {
  return strategy_row(job).candidates(job, log);
}

std::unique_ptr<Strategy> make_strategy(const Job& job, std::shared_ptr<const Candidates> planned) {
  return strategy_row(job).make(job, std::move(planned));
}

}  // namespace coppice
