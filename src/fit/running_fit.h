// One fit of a batch: where it is, what it has not yet saved, and its scores at a milestone.
#pragma once

#include "fit/batch.h"

namespace coppice {

class RunningFit {
 public:
  // Collective. Throws InputError on all ranks if there are no rows for early stopping to watch.
  RunningFit(const Worker& worker, const FitOrder& order);

  FitRequest request(const FitWatcher& watcher) const;
  void join(Fits& fits, size_t index);  // that were started from its request

  const FitOrder& order() const { return order_; }
  bool is_done() const { return next_milestone_ == order_.milestones.size(); }
  int saved_rounds() const { return saved_rounds_; }
  int next_milestone_rounds() const { return order_.milestones[next_milestone_].rounds; }
  int earliest_end() const;

  // Collective. The batch has got to `round`, and this fit's share of the last stride was `seconds`.
  void advance(int round, double seconds, const FitWatcher& watcher, FitReport& report);

  void save_if_due(size_t most_unsaved_bytes, FitReport& report);
  void save(std::vector<RoundsPiece>& pieces);

 private:
  FitState state_at(const Milestone& milestone);
  std::string failure_of(const FitState& state) const;
  void pass(const Milestone& milestone, const FitWatcher& watcher, FitReport& report);
  FoldScores scores_of(const FitState& state) const;
  double seconds_so_far() const;
  uint64_t most_saved_bytes() const;

  const Worker& worker_;
  const Job& job_;
  const BinnedTable& table_;
  const FitOrder& order_;
  const Params& params_;
  FitRowMasks rows_;
  RowMask tracked_;
  std::optional<EarlyStopping> stopping_;

  Fits* fits_ = nullptr;
  size_t index_ = 0;
  int round_ = 0;
  size_t next_milestone_ = 0;
  double seconds_ = 0;  // on rounds that were not saved

  int saved_rounds_ = 0;
  uint64_t saved_bytes_ = 0;
  std::vector<Bytes> unsaved_;  // by tree: most are never saved, so they are not joined before
  size_t unsaved_bytes_ = 0;
  Stopwatch since_saved_;
};

}  // namespace coppice
