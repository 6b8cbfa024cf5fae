#include "search/director.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.h"
#include "search/bargains.h"
#include "search/search_survey.h"

namespace coppice {
namespace {

using ErrandsByBins = std::map<int, std::vector<Errand>>;

bool reaches(const FitGroup& group, const SearchResults& results, int rung) {
  return std::ranges::any_of(group.stops,
                             [&](const Stop& stop) { return results.goal_rung(stop.candidate) >= rung; });
}

bool all_are_finished(const SearchResults& results) {
  for (int64_t candidate = 0; candidate < results.size(); ++candidate) {
    if (results.is_pending(candidate)) return false;
  }
  return true;
}

class Director {
 public:
  Director(const Job& job, std::span<const FitGroup> groups, Crew& crew, Ledger& ledger, Log& log,
           JobOutcome& outcome)
      : job_(job),
        groups_(groups),
        rungs_(halving_rungs(job)),
        crew_(crew),
        ledger_(ledger),
        log_(log),
        outcome_(outcome) {}

  void run(const JobHooks& hooks) {
    if (job_.search) {
      if (!search()) return;
      if (!winners_errands_.empty()) hooks.keep_scores();
    } else {
      for (size_t search = 0; search < outcome_.searches.size(); ++search) add_winners_errands(search, 0);
    }
    if (!conclude()) return;
    winners_errands_.insert(winners_errands_.end(), refits_.begin(), refits_.end());
    ledger_.close(winners_errands_);
  }

 private:
  int last_rung() const { return std::max(0, static_cast<int>(rungs_.size()) - 1); }

  // With few finalists, keeping their trees is cheaper than growing the winner's again for its predictions.
  bool keeps_finalists() const {
    return has_oof_predictions(job_) && (job_.candidate_count() == 1 || !rungs_.empty());
  }

  // The table that is loaded comes first.
  std::vector<int> bins_in_order(const ErrandsByBins& errands) const {
    std::vector<int> bins;
    for (const auto& entry : errands) bins.push_back(entry.first);
    std::ranges::stable_partition(bins, [&](int max_bin) { return max_bin == crew_.max_bin(); });
    return bins;
  }

  bool search() {
    for (Outcome& outcome : outcome_.searches) {
      outcome.search.emplace(scorers_of(job_, outcome.schema.task), outcome.folds, job_.candidate_count(),
                             job_.search->return_train_score, rungs_);
    }
    for (int rung = 0; rung < last_rung(); ++rung) {
      if (!run_rung(rung)) return false;
      for (size_t search = 0; search < outcome_.searches.size(); ++search) promote(search, rung + 1);
    }
    const bool is_complete = run_rung(last_rung());
    for (size_t search = 0; search < outcome_.searches.size(); ++search) {
      if (all_are_finished(*outcome_.searches[search].search)) pick_winner(search);
    }
    return is_complete;
  }

  // A grid is a single rung.
  bool run_rung(int rung) {
    ErrandsByBins errands;
    Ledger::Tally all;
    Ledger::Tally done;
    for (size_t search = 0; search < outcome_.searches.size(); ++search) {
      ledger_.recall(search);
      const SearchResults& results = *outcome_.searches[search].search;
      for (const FitGroup& group : groups_) {
        if (!reaches(group, results, rung)) continue;
        for (int fold = 0; fold < results.folds(); ++fold) {
          const Errand errand{&group, static_cast<uint32_t>(search), fold};
          const std::vector<Stop> stops = ledger_.stops_of(errand);
          const int rounds = rungs_.empty() ? group.rounds() : rungs_[rung].trees;
          all.add(group.round_cost * (stops.empty() ? rounds : stops.back().rounds));
          if (stops.empty()) done.add(group.round_cost * rounds);
          if (!stops.empty()) errands[group.params.max_bin].push_back(errand);
        }
      }
    }
    const std::string stage = rungs_.empty() ? "Search" : fmt::format("Rung {}/{}", rung + 1, rungs_.size());
    if (done.fits > 0) {
      log_.note(fmt::format("{}the checkpoint has {} of the {}",
                            rungs_.empty() ? "" : lower_case(stage) + ": ", count_text(done.fits),
                            count_text(all.fits, "fit")));
    }
    ledger_.begin_stage(stage, all, done);
    const bool keeps_rounds = rung < last_rung() || keeps_finalists();
    return std::ranges::all_of(bins_in_order(errands), [&](int max_bin) {
      return train(max_bin, std::move(errands[max_bin]), keeps_rounds, outcome_.seconds.search);
    });
  }

  bool train(int max_bin, std::vector<Errand> errands, bool keeps_rounds, double& seconds) {
    if (!crew_.use_table(max_bin)) return false;
    const Stopwatch watch;
    const bool is_complete = crew_.train(std::move(errands), keeps_rounds);
    seconds += watch.seconds();
    return is_complete;
  }

  void promote(size_t search, int rung) {
    SearchResults& results = *outcome_.searches[search].search;
    results.promote_to(rung);
    for (const FitGroup& group : groups_) {
      if (!reaches(group, results, rung - 1) || reaches(group, results, rung)) continue;
      for (int fold = 0; fold < results.folds(); ++fold)
        ledger_.forget_trees({&group, static_cast<uint32_t>(search), fold});
    }
  }

  void warn_of_useless_winner(const Outcome& outcome, double accuracy) {
    constexpr double rounding = 1e-12;
    if (!outcome.baseline || accuracy > outcome.baseline->accuracy + rounding) return;
    log_.warn(
        fmt::format("{}the winner's accuracy, {:.4f}, is no better than the {:.4f} of always predicting the "
                    "commonest class, "
                    "{}; for unequal classes, set search.scoring to neg_log_loss or balanced_accuracy",
                    in_search(outcome.name), accuracy, outcome.baseline->accuracy,
                    in_quotes(outcome.schema.classes.at(outcome.baseline->commonest_class))));
  }

  void pick_winner(size_t search) {
    Outcome& outcome = outcome_.searches[search];
    const SearchResults& results = *outcome.search;
    const std::vector<int64_t> failed = results.failed();
    const std::string reason = failed.empty() ? "its folds' scores have no mean" : results.failure(failed[0]);
    const std::optional<int64_t> winner = results.best();
    if (!winner) {
      outcome.status = Status::failed;
      outcome.failure = "no candidate has a score on every fold. Of the first: " + reason;
      return;
    }
    if (!failed.empty()) {
      log_.warn(fmt::format(
          "{}{} of the candidates failed, and rank last; cv_results.csv says why. Of the first: {}",
          in_search(outcome.name), failed.size(), reason));
    }
    warn_of_useless_winner(outcome, results.mean_score(*winner));
    outcome.bargains = find_bargains(job_, results, *winner);
    if (has_final_fit(job_) || has_oof_predictions(job_)) {
      add_winners_errands(search, *winner);
    } else {
      outcome.status = Status::done;
    }
  }

  // The final fit comes first, because it is the longest.
  void add_winners_errands(size_t search, int64_t winner) {
    const auto add = [&](const FitGroup& group, int fold) {
      winners_errands_.push_back({&group, static_cast<uint32_t>(search), fold, winner});
    };
    if (has_final_fit(job_)) add(final_groups_.emplace_back(group_of(job_, winner)), all_rows);
    if (!has_oof_predictions(job_)) return;
    // The group's trees may have been kept.
    const auto group = std::ranges::find_if(groups_, [&](const FitGroup& any) {
      return std::ranges::count(any.stops, winner, &Stop::candidate) > 0;
    });
    for (int fold = 0; fold < outcome_.searches[search].folds; ++fold) add(*group, fold);
  }

  bool is_followed_by_refit(const Errand& errand) const {
    return errand.fold == all_rows && is_refitted(job_, errand.group->params);
  }

  // The final fit again, on all training rows and for the rounds that early stopping found.
  Errand refit_of(Errand errand, int rounds) {
    FitGroup& group = final_groups_.emplace_back(*errand.group);
    group.params.early_stopping_rounds = 0;
    group.stops[0].rounds = rounds;
    errand.group = &group;
    return refits_.emplace_back(errand);
  }

  void begin_stage(std::string name, std::span<const Errand> errands, bool with_refits) {
    Ledger::Tally all;
    for (const Errand& errand : errands) {
      const double work = errand.group->round_cost * ledger_.stops_of(errand).back().rounds;
      all.add(work);
      if (with_refits && is_followed_by_refit(errand)) all.add(work);
    }
    ledger_.begin_stage(std::move(name), all, {});
  }

  bool grow_on_all_teams(const char* stage, int max_bin, const std::vector<Errand>& errands) {
    begin_stage(stage, errands, false);
    if (!train(max_bin, errands, true, outcome_.seconds.refit)) return false;
    std::vector<Errand> refits;
    for (const Errand& errand : errands) {
      const int rounds = ledger_.best_rounds(errand.search);
      if (rounds > 0 && is_followed_by_refit(errand)) refits.push_back(refit_of(errand, rounds));
    }
    if (refits.empty()) return true;
    begin_stage("All rows", refits, false);
    return train(max_bin, std::move(refits), true, outcome_.seconds.refit);
  }

  // Of one search's errands, of which the final fit is the first.
  OrderSource orders_of(std::span<const Errand> errands) {
    return {[this, errands](int fold) {
              return ledger_.order_for(*std::ranges::find(errands, fold, &Errand::fold));
            },
            [this, errands](int rounds) { return ledger_.order_for(refit_of(errands[0], rounds)); }};
  }

  bool conclude() {
    ErrandsByBins by_bins;
    for (const Errand& errand : winners_errands_) by_bins[errand.group->params.max_bin].push_back(errand);
    for (const int max_bin : bins_in_order(by_bins)) {
      const std::vector<Errand>& errands = by_bins[max_bin];
      std::vector<Errand> to_grow = errands;
      if (keeps_finalists())
        std::erase_if(to_grow, [](const Errand& errand) { return errand.fold != all_rows; });
      // All teams grow the trees, and rank 0's then only replays them.
      const bool is_shared_out = crew_.teams() > 1 && to_grow.size() > 1;
      const char* const fitting = job_.search ? "Refit" : "Fit";
      if (is_shared_out && !grow_on_all_teams(fitting, max_bin, to_grow)) return false;
      begin_stage(is_shared_out ? "Predict" : fitting, errands, true);
      for (auto first = errands.begin(); first != errands.end();) {
        const auto end = std::ranges::upper_bound(errands, first->search, {}, &Errand::search);
        if (!crew_.use_table(max_bin) ||
            !crew_.conclude(first->search, *first->winner, orders_of({first, end})))
          return false;
        first = end;
      }
    }
    return true;
  }

  const Job& job_;
  std::span<const FitGroup> groups_;
  std::vector<Rung> rungs_;
  Crew& crew_;
  Ledger& ledger_;
  Log& log_;
  JobOutcome& outcome_;
  std::deque<FitGroup> final_groups_;
  std::vector<Errand> winners_errands_;  // by search
  std::vector<Errand> refits_;
};

}  // namespace

void direct_job(const Job& job, std::span<const FitGroup> groups, Crew& crew, Ledger& ledger,
                const JobHooks& hooks, Log& log, JobOutcome& outcome) {
  crew.assemble(ledger);
  Director director(job, groups, crew, ledger, log, outcome);
  director.run(hooks);
  crew.disband();
}

}  // namespace coppice
