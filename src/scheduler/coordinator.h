// Rank 0's loop: it asks each search's strategy for candidates, has the missing fits run, and picks the
// winners.
#pragma once

#include <deque>

#include "scheduler/scheduler.h"
#include "search/ensemble_choice.h"
#include "search/strategy.h"

namespace coppice {

// The job's own candidates, and the fewest fits that serve them.
struct PlannedFits {
  std::shared_ptr<const Candidates> candidates;
  std::vector<FitGroup> groups;
};

class Coordinator {
 public:
  Coordinator(const Job& job, const PlannedFits& planned, Scheduler& scheduler, JobState& state,
              Observer& observer, Log& log)
      : job_(job), planned_(planned), scheduler_(scheduler), state_(state), observer_(observer), log_(log) {}

  // Takes the job to its end, or to a stop.
  void run(const StrategyMaker& make_strategy);

  double search_seconds() const { return search_seconds_; }
  double refit_seconds() const { return refit_seconds_; }  // on all teams, before rank 0's replays the trees

 private:
  using TasksByBins = std::map<int, std::vector<FitTask>>;

  struct Search {
    std::unique_ptr<Strategy> strategy;
    std::optional<Wave> wave;
    std::vector<bool> is_in_wave;  // by candidate
    std::vector<std::span<const FitGroup>> groups;
    std::set<std::string> kept;  // for `auto`: the keys of what the best trials have saved

    bool reaches(const FitGroup& group) const;
  };

  bool run_searches(const StrategyMaker& make_strategy);
  void ask(size_t index);
  bool run_waves();
  bool hand_over_models(size_t search);
  void keep_best_trials(size_t index, int64_t first_new);
  bool has_spent_budget(const TimeBudget& budget, bool is_wave_complete);
  void end_trials();
  std::set<std::string> saved_keys(size_t search, int64_t candidate, bool with_trees) const;

  bool pick_winner(size_t search);
  std::optional<HeldOutSamples> held_out_samples(size_t search);
  void add_winners_tasks(size_t search, Recipe recipe);
  std::vector<FitTask> fold_tasks(size_t search, int64_t candidate) const;
  bool fit_winners();
  bool grow_on_all_teams(const char* stage, int max_bin, const std::vector<FitTask>& tasks);

  bool train(int max_bin, std::vector<FitTask> tasks, bool keeps_rounds, double& seconds);
  void begin_stage(std::string name, std::span<const FitTask> tasks, bool with_refits);
  std::vector<int> bins_in_order(const TasksByBins& tasks) const;
  bool keeps_finalists() const;
  bool is_followed_by_refit(const FitTask& task) const;
  FitTask refit_of(FitTask task, int rounds);
  FitOrder settled_order(const FitTask& task);
  OrderSource orders_of(std::span<const FitTask> tasks);

  const Job& job_;
  const PlannedFits& planned_;
  Scheduler& scheduler_;
  JobState& state_;
  Observer& observer_;
  Log& log_;
  std::vector<Search> searches_;
  std::deque<std::vector<FitGroup>> added_groups_;
  std::deque<FitGroup> final_groups_;
  std::vector<FitTask> winners_tasks_;  // by search
  std::vector<FitTask> refits_;
  std::map<size_t, Recipe> recipes_;  // by search
  double search_seconds_ = 0;
  double refit_seconds_ = 0;
};

}  // namespace coppice
