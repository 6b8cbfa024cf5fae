// All ranks of a job, at rank 0's call. Rank 0 alone has the scores and decides; the other ranks of its team
// take each step with it, and the other teams train whatever they are handed.
#pragma once

#include "search/dispatcher.h"
#include "search/run_job.h"
#include "search/table_supply.h"

namespace coppice {

class Crew {
 public:
  Crew(Comm& world, const JobContext& team, std::span<const FitGroup> groups, TableSupply& supply,
       const JobHooks& hooks, Log& log, JobOutcome& outcome)
      : world_(world),
        team_(team),
        groups_(groups),
        supply_(supply),
        hooks_(hooks),
        log_(log),
        outcome_(outcome) {}

  // On every rank but 0. Returns when rank 0 disbands the crew.
  void follow();

  // The rest are for rank 0, from `assemble` to `disband`. Those that return false do so because the job must
  // stop.
  void assemble(Ledger& ledger);
  int teams() const { return world_.size() / team_.comm.size(); }
  int max_bin() const { return supply_.table().max_bin(); }
  bool use_table(int wanted_bins);
  bool train(std::vector<Errand> errands, bool keeps_rounds);
  // Runs the winner's fits, hands over what they give, and sets the search's status.
  bool conclude(size_t search, int64_t winner, OrderSource order_for);
  // Returns once every team has reported, and they have all learnt whether the job is unfinished.
  void disband();

 private:
  struct Step {
    enum class Kind : int64_t { train, conclude, load, end };
    Kind kind = Kind::end;
    int64_t number = 0;  // the search, the max_bin or the StopCause
    int64_t winner = 0;

    bool is_for_all_teams() const { return kind == Kind::load || kind == Kind::end; }
  };

  void announce(const Step& step);
  void work_for_rank_zero();
  void take(const Step& step);
  void train_own_team(Liaison* liaison);
  void conclude_own_team(size_t search, int64_t winner);

  Comm& world_;
  JobContext team_;
  std::span<const FitGroup> groups_;
  TableSupply& supply_;
  const JobHooks& hooks_;
  Log& log_;
  JobOutcome& outcome_;
  // On rank 0.
  Ledger* ledger_ = nullptr;
  std::unique_ptr<Dispatcher> dispatcher_;
  OrderSource order_for_;
};

}  // namespace coppice
