#include "scheduler/coordinator.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "search/winner.h"

namespace coppice {

void Coordinator::run(const StrategyMaker& make_strategy) {
  if (job_.search) {
    if (!run_searches(make_strategy)) return;
    if (!winners_tasks_.empty()) observer_.on_scores();
  } else {
    const Params params = planned_.candidates->at(0).params;
    for (size_t search = 0; search < state_.searches().size(); ++search)
      add_winners_tasks(search, {{{0, params}}});
  }
  if (!fit_winners()) return;
  std::set<std::string> keys;
  for (const auto* tasks : {&winners_tasks_, &refits_}) {
    for (const FitTask& task : *tasks) keys.insert(state_.key_of(task));
  }
  for (const Search& search : searches_) keys.insert(search.kept.begin(), search.kept.end());
  state_.close(keys);
}

// ---- The searches

bool Coordinator::Search::reaches(const FitGroup& group) const {
  return std::ranges::any_of(group.milestones,
                             [&](const Milestone& milestone) { return is_in_wave[milestone.candidate]; });
}

bool Coordinator::run_searches(const StrategyMaker& make_strategy) {
  for (SearchResult& result : state_.searches()) {
    const Search& search = searches_.emplace_back(Search{make_strategy(job_, planned_.candidates)});
    result.cv.emplace(scorers_of(job_, result.schema.task), result.folds, job_.search->return_train_score,
                      search.strategy->rungs(), scores_halves(job_));
    search.strategy->begin(result.table);
    ask(searches_.size() - 1);
  }
  while (std::ranges::any_of(searches_, [](const Search& search) { return search.wave.has_value(); })) {
    const bool is_complete = run_waves();
    if (job_.is_auto() && is_complete && state_.searches()[0].cv->size() == 1) state_.start_budget();
    if (const TimeBudget* budget = state_.budget();
        budget != nullptr && has_spent_budget(*budget, is_complete)) {
      end_trials();
      break;
    }
    for (size_t index = 0; index < searches_.size(); ++index) {
      const Search& search = searches_[index];
      const CvResults& results = *state_.searches()[index].cv;
      if (!search.wave || results.has_pending()) continue;
      if (search.wave->wants_models && !(is_complete && hand_over_models(index))) return false;
      if (job_.is_auto()) keep_best_trials(index, results.size() - search.wave->added->count);
      search.strategy->tell(results);
      ask(index);
    }
    if (!is_complete) return false;
  }
  state_.end_budget(0);
  for (size_t search = 0; search < searches_.size(); ++search) {
    if (!pick_winner(search)) return false;
  }
  return true;
}

bool Coordinator::has_spent_budget(const TimeBudget& budget, bool is_wave_complete) {
  if (scheduler_.is_stopped_by_budget()) return true;
  if (!is_wave_complete) return false;
  return budget.is_up() || state_.searches()[0].cv->size() >= budget.known_end().value_or(INT64_MAX);
}

// The searches all end at the same trial, so that one n_iter repeats them.
void Coordinator::end_trials() {
  const TimeBudget& budget = *state_.budget();
  const int64_t trials = budget.known_end().value_or(budget.trials_to_keep());
  state_.end_budget(trials);
  if (scheduler_.is_stopped_by_budget()) scheduler_.resume();
  if (trials == 1)
    log_.warn(
        "search.time_budget had room for only the first trial, which is small; give it more time for a good "
        "model");
  for (size_t index = 0; index < searches_.size(); ++index) {
    CvResults& results = *state_.searches()[index].cv;
    const int64_t first_new = results.size() - searches_[index].wave->added->count;
    std::set<std::string> unfinished;  // a rerun with more time goes on with them
    for (int64_t trial = trials; trial < results.size(); ++trial)
      unfinished.merge(saved_keys(index, trial, true));
    results.keep_first(trials);
    keep_best_trials(index, first_new);
    searches_[index].kept.merge(unfinished);
  }
}

std::set<std::string> Coordinator::saved_keys(size_t search, int64_t candidate, bool with_trees) const {
  std::set<std::string> keys;
  for (const FitTask& task : fold_tasks(search, candidate)) {
    keys.insert(state_.held_out_key(search, candidate, task.fold));
    if (with_trees) keys.insert(state_.key_of(task));
  }
  return keys;
}

void Coordinator::keep_best_trials(size_t index, int64_t first_new) {
  const CvResults& results = *state_.searches()[index].cv;
  std::set<std::string> earlier = std::exchange(searches_[index].kept, {});
  for (int64_t trial = first_new; trial < results.size(); ++trial)
    earlier.merge(saved_keys(index, trial, true));
  const Shortlists lists(results);
  for (const int64_t trial : lists.all())
    searches_[index].kept.merge(saved_keys(index, trial, std::ranges::count(lists.whole, trial) > 0));
  for (const std::string& key : earlier) {
    if (!searches_[index].kept.contains(key)) state_.forget(key);
  }
}

// Starts the search's next wave, if it has one.
void Coordinator::ask(size_t index) {
  Search& search = searches_[index];
  CvResults& results = *state_.searches()[index].cv;
  search.wave = search.strategy->ask();
  if (!search.wave) return;

  const Wave& wave = *search.wave;
  std::vector<bool> is_promoted(results.size());
  for (const int64_t candidate : wave.promoted) {
    is_promoted.at(candidate) = true;
    results.promote(candidate);
  }
  for (const FitGroup& group : search.groups | std::views::join) {
    const bool goes_on =
        job_.is_auto() || std::ranges::any_of(group.milestones, [&](const Milestone& milestone) {
          return is_promoted[milestone.candidate];
        });
    for (int fold = 0; search.reaches(group) && !goes_on && fold < results.folds(); ++fold)
      state_.forget(state_.key_of({&group, static_cast<uint32_t>(index), fold}));
  }
  search.is_in_wave = std::move(is_promoted);
  if (!wave.added) return;
  const bool is_planned = wave.added == planned_.candidates && results.size() == 0;
  search.groups.emplace_back(is_planned
                                 ? planned_.groups
                                 : added_groups_.emplace_back(plan_fits(job_, *wave.added, results.size())));
  results.add(wave.added);
  search.is_in_wave.resize(results.size(), true);
}

// Those of all searches together, so that the teams have work.
bool Coordinator::run_waves() {
  TasksByBins tasks;
  JobState::Tally all;
  JobState::Tally done;
  std::string stage;
  bool keeps_rounds = job_.is_auto() || keeps_finalists();
  const std::optional<int64_t> end = state_.budget() != nullptr ? state_.budget()->known_end() : std::nullopt;
  for (size_t index = 0; index < searches_.size(); ++index) {
    const Search& search = searches_[index];
    if (!search.wave) continue;
    stage = search.wave->name;
    keeps_rounds = keeps_rounds || search.wave->keeps_trees || search.wave->wants_models;
    state_.recall(index);
    const CvResults& results = *state_.searches()[index].cv;
    for (const FitGroup& group : search.groups | std::views::join) {
      if (!search.reaches(group) || group.milestones[0].candidate >= end.value_or(INT64_MAX)) continue;
      int rounds = 0;
      for (const Milestone& milestone : group.milestones)
        rounds = std::max(rounds, results.goal_trees(milestone.candidate).value_or(milestone.rounds));
      for (int fold = 0; fold < results.folds(); ++fold) {
        const FitTask task{&group, static_cast<uint32_t>(index), fold, std::nullopt, job_.is_auto()};
        const std::vector<Milestone> milestones = state_.milestones_of(task);
        all.add(group.round_cost * (milestones.empty() ? rounds : milestones.back().rounds));
        if (milestones.empty()) done.add(group.round_cost * rounds);
        if (!milestones.empty()) tasks[group.params.max_bin].push_back(task);
      }
    }
  }
  for (auto& [max_bin, own] : tasks) {  // in turn, because the time may end at any trial
    if (job_.is_auto())
      std::ranges::stable_sort(own, {}, [](const FitTask& task) {
        return std::pair(task.search, task.group->milestones[0].candidate);
      });
  }
  if (done.fits > 0) {
    log_.note(fmt::format("{}the checkpoint has {} of the {}",
                          stage == Wave().name ? "" : lower_case(stage) + ": ", count_text(done.fits),
                          count_text(all.fits, "fit")));
  }
  state_.begin_stage(stage, all, done);
  return std::ranges::all_of(bins_in_order(tasks), [&](int max_bin) {
    return train(max_bin, std::move(tasks[max_bin]), keeps_rounds, search_seconds_);
  });
}

bool Coordinator::hand_over_models(size_t search) {
  const CvResults& results = *state_.searches()[search].cv;
  for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
    if (!searches_[search].is_in_wave[candidate] || !results.failure(candidate).empty()) continue;
    const Params params = results.candidate(candidate).params;
    const std::vector<FitTask> tasks = fold_tasks(search, candidate);
    if (!scheduler_.use_table(params.max_bin)) return false;
    Attempt<std::vector<Model>> models =
        scheduler_.fit_fold_models(search, {{{candidate, params}}}, orders_of(tasks));
    if (models.value) searches_[search].strategy->receive(candidate, std::move(*models.value));
    if (!models.value && models.failure.empty()) return false;
  }
  return true;
}

// ---- The winners

// Returns false if the job must stop.
bool Coordinator::pick_winner(size_t search) {
  SearchResult& result = state_.searches()[search];
  const Verdict verdict = judge(job_, result, log_);
  result.cheaper = verdict.cheaper;
  if (!verdict.winner || (!has_final_fit(job_) && !has_oof_predictions(job_))) {
    std::tie(result.status, result.failure) =
        std::pair(verdict.winner ? Status::done : Status::failed, verdict.failure);
    return true;
  }
  if (job_.ensemble() == EnsembleKind::folds) result.ensemble = choose_folds(job_, result);
  if (job_.ensemble() == EnsembleKind::greedy) {
    const std::optional<HeldOutSamples> samples = held_out_samples(search);
    if (!samples) return false;
    result.ensemble = choose_greedily(job_, result, *samples, scheduler_.threads());
  }
  Recipe recipe{.trials = result.cv->size()};
  for (const auto& [candidate, weight, folds] :
       result.ensemble ? result.ensemble->members : std::vector{EnsembleMember{*verdict.winner}})
    recipe.members.push_back({candidate, result.cv->candidate(candidate).params, weight, folds});
  add_winners_tasks(search, std::move(recipe));
  return true;
}

// Only `auto` saves them as it goes. The other strategies' best candidates are fitted again.
std::optional<HeldOutSamples> Coordinator::held_out_samples(size_t search) {
  HeldOutSamples samples;
  for (const int64_t candidate : Shortlists(*state_.searches()[search].cv).all()) {
    std::vector<FitTask> missing = fold_tasks(search, candidate);
    std::erase_if(missing, [&](const FitTask& task) {
      return state_.held_out(search, candidate, task.fold).has_value();
    });
    for (FitTask& task : missing) task.reports_held_out = true;
    if (!missing.empty()) {
      begin_stage("Ensemble", missing, false);
      if (!train(missing[0].group->params.max_bin, missing, true, refit_seconds_)) return std::nullopt;
    }
    for (const FitTask& task : fold_tasks(search, candidate))
      samples[candidate].push_back(state_.held_out(search, candidate, task.fold).value());
    searches_[search].kept.merge(saved_keys(search, candidate, false));
  }
  return samples;
}

// A fit on all rows comes first, because it is the longest.
void Coordinator::add_winners_tasks(size_t search, Recipe recipe) {
  for (const Recipe::Member& member : recipe.members) {
    const bool is_on_all_rows = recipe.is_ensemble() ? member.folds[0] == all_rows : has_final_fit(job_);
    Params params = member.params;
    if (is_on_all_rows && recipe.is_ensemble()) {
      const std::span<const double> rounds = state_.searches()[search].cv->rounds(member.candidate);
      params.n_estimators = static_cast<int>(std::max(rounds.back(), spread_of(rounds).mean));
      params.early_stopping_rounds = 0;
    }
    if (is_on_all_rows) {
      winners_tasks_.push_back({&final_groups_.emplace_back(group_of(params, member.candidate)),
                                static_cast<uint32_t>(search), all_rows, member.candidate});
    }
    if (!job_.search) continue;
    std::ranges::copy_if(fold_tasks(search, member.candidate), std::back_inserter(winners_tasks_),
                         [&](const FitTask& task) {
                           return needs_out_of_fold(job_) || std::ranges::count(member.folds, task.fold) > 0;
                         });
  }
  recipes_[search] = std::move(recipe);
}

// In the candidate's own group, whose trees may have been kept.
std::vector<FitTask> Coordinator::fold_tasks(size_t search, int64_t candidate) const {
  std::vector<FitTask> tasks;
  for (const FitGroup& group : searches_[search].groups | std::views::join) {
    if (std::ranges::count(group.milestones, candidate, &Milestone::candidate) == 0) continue;
    for (int fold = 0; fold < state_.searches()[search].folds; ++fold)
      tasks.push_back({&group, static_cast<uint32_t>(search), fold, candidate});
  }
  return tasks;
}

bool Coordinator::fit_winners() {
  TasksByBins by_bins;
  for (const FitTask& task : winners_tasks_) by_bins[task.group->params.max_bin].push_back(task);
  for (const int max_bin : bins_in_order(by_bins)) {
    const std::vector<FitTask>& tasks = by_bins[max_bin];
    std::vector<FitTask> to_grow = tasks;
    // Members may share a fit, which two teams must not grow at once.
    if (keeps_finalists() || job_.is_auto() || job_.ensemble() == EnsembleKind::greedy)
      std::erase_if(to_grow, [](const FitTask& task) { return task.fold != all_rows; });

    // All teams grow the trees, and rank 0's then only replays them.
    const bool is_shared_out = scheduler_.teams() > 1 && to_grow.size() > 1;
    const char* const fitting = !job_.search                            ? "Fit"
                                : job_.ensemble() == EnsembleKind::none ? "Refit"
                                                                        : "Ensemble";
    if (is_shared_out && !grow_on_all_teams(fitting, max_bin, to_grow)) return false;
    begin_stage(is_shared_out ? "Predict" : fitting, tasks, true);
    for (auto first = tasks.begin(); first != tasks.end();) {
      const auto end = std::ranges::upper_bound(tasks, first->search, {}, &FitTask::search);
      if (!scheduler_.use_table(max_bin)) return false;
      SearchResult& result = state_.searches()[first->search];
      WinnerResult fits =
          scheduler_.fit_winner(first->search, recipes_.at(first->search), orders_of({first, end}));
      std::tie(result.status, result.failure, result.final_scores) =
          std::tie(fits.status, fits.failure, fits.scores);
      result.final_fit = std::move(fits.final_fit);
      result.out_of_fold = std::move(fits.out_of_fold);
      if (result.status == Status::stopped) return false;
      first = end;
    }
  }
  return true;
}

bool Coordinator::grow_on_all_teams(const char* stage, int max_bin, const std::vector<FitTask>& tasks) {
  begin_stage(stage, tasks, false);
  if (!train(max_bin, tasks, true, refit_seconds_)) return false;
  std::vector<FitTask> refits;
  for (const FitTask& task : tasks) {
    const int rounds = state_.best_rounds(task.search);
    if (rounds > 0 && is_followed_by_refit(task)) refits.push_back(refit_of(task, rounds));
  }
  if (refits.empty()) return true;
  begin_stage("All rows", refits, false);
  return train(max_bin, std::move(refits), true, refit_seconds_);
}

// ---- What both share

bool Coordinator::train(int max_bin, std::vector<FitTask> tasks, bool keeps_rounds, double& seconds) {
  if (!scheduler_.use_table(max_bin)) return false;
  const Stopwatch watch;
  const bool is_complete = scheduler_.train(std::move(tasks), keeps_rounds);
  seconds += watch.seconds();
  return is_complete;
}

void Coordinator::begin_stage(std::string name, std::span<const FitTask> tasks, bool with_refits) {
  JobState::Tally all;
  for (const FitTask& task : tasks) {
    const double work = task.group->round_cost * state_.milestones_of(task).back().rounds;
    all.add(work);
    if (with_refits && is_followed_by_refit(task)) all.add(work);
  }
  state_.begin_stage(std::move(name), all, {});
}

// The table that is loaded comes first.
std::vector<int> Coordinator::bins_in_order(const TasksByBins& tasks) const {
  std::vector<int> bins;
  for (const auto& entry : tasks) bins.push_back(entry.first);
  std::ranges::stable_partition(bins, [&](int max_bin) { return max_bin == scheduler_.max_bin(); });
  return bins;
}

// With few finalists, keeping their trees is cheaper than growing the winner's again for its predictions.
bool Coordinator::keeps_finalists() const {
  return (needs_out_of_fold(job_) || job_.ensemble() != EnsembleKind::none) &&
         (planned_.candidates->count == 1 || !state_.searches()[0].cv->rungs().empty());
}

bool Coordinator::is_followed_by_refit(const FitTask& task) const {
  return task.fold == all_rows && is_refitted(job_, task.group->params);
}

// The final fit again, on all training rows and for the rounds that early stopping found.
FitTask Coordinator::refit_of(FitTask task, int rounds) {
  FitGroup& group = final_groups_.emplace_back(*task.group);
  group.params.early_stopping_rounds = 0;
  group.milestones[0].rounds = rounds;
  task.group = &group;
  return refits_.emplace_back(task);
}

// A trial watched its own fold, so it is the same fit without early stopping, up to the round that it found.
FitOrder Coordinator::settled_order(const FitTask& task) {
  FitOrder order = state_.order_for(task);
  if (!job_.is_auto() || task.fold == all_rows) return order;
  order.params.early_stopping_rounds = 0;
  order.variants[0].n_estimators = order.milestones[0].rounds =
      static_cast<int>(state_.searches()[task.search].cv->rounds(*task.winner)[task.fold]);
  return order;
}

// Of one search's tasks, of which the final fit is the first.
OrderSource Coordinator::orders_of(std::span<const FitTask> tasks) {
  return {[this, tasks](int64_t candidate, int fold) {
            return settled_order(*std::ranges::find_if(
                tasks, [&](const FitTask& task) { return task.winner == candidate && task.fold == fold; }));
          },
          [this, tasks](int rounds) { return state_.order_for(refit_of(tasks[0], rounds)); }};
}

}  // namespace coppice
