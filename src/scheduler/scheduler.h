// All ranks of a job, at the coordinator's call. Rank 0 alone has the scores and decides. The other ranks of
// its team take each step with it, and the other teams train whatever they are handed.
#pragma once

#include "scheduler/root_queue.h"
#include "scheduler/table_loader.h"

namespace coppice {

// What the winner's fits give, less what the observer has taken.
struct WinnerResult {
  Status status = Status::stopped;
  std::string failure;
  std::optional<FinalScores> scores;
  std::optional<FinalFit> final_fit;
  std::optional<PredictedRows> out_of_fold;
};

class Scheduler {
 public:
  Scheduler(Comm& world, const JobContext& team, std::span<const FitGroup> planned, TableLoader& loader,
            Observer& observer, Log& log)
      : world_(world), team_(team), planned_(planned), loader_(loader), observer_(observer), log_(log) {}

  // On every rank but 0. Returns when rank 0 calls `finish`.
  void follow();

  StopCause stop() const { return stop_; }  // why the job is unfinished, once it has ended
  int64_t histogram_pool_bytes() const { return histogram_pool_bytes_; }

  // The rest are for rank 0, from `start` to `finish`. Those that return false or nothing do so because the
  // job must stop.
  void start(JobState& state);
  int teams() const { return world_.size() / team_.comm.size(); }
  int max_bin() const { return loader_.table().max_bin(); }

  bool use_table(int wanted_bins);
  bool train(std::vector<FitTask> tasks, bool keeps_rounds);

  bool is_stopped_by_budget() const { return queue_->stop() == StopCause::time_budget; }
  void resume();  // after that, it calls the teams back
  int threads() const { return team_.placement.threads; }
  // Rank 0's team runs these, from the saved trees where there are any.
  WinnerResult fit_winner(size_t search, const Recipe& recipe, OrderSource order_for);
  Attempt<std::vector<Model>> fit_fold_models(size_t search, const Recipe& recipe, OrderSource order_for);

  // Returns once every team has reported, and they have all learnt whether the job is unfinished.
  void finish(bool is_unfinished);

  double winner_seconds() const { return winner_seconds_; }

 private:
  struct Step {
    enum class Kind : uint8_t { train, fit_winner, fit_fold_models, load, resume, end };

    Kind kind = Kind::end;
    int64_t number = 0;  // the search, the max_bin or the StopCause
    Recipe recipe;

    bool is_for_all_teams() const { return kind >= Kind::load; }
    void serialize(auto& archive) { archive(kind, number, recipe); }
  };

  Step announce(Step step);
  void work_for_rank_zero();
  void train_own_team(WorkQueue* queue);
  WinnerResult fit_winner_together(const Step& step);
  Attempt<std::vector<Model>> fit_fold_models_together(const Step& step);
  template <class Run>
  auto on_own_team(const Step& step, bool by_fold, const Run& run);

  Comm& world_;
  JobContext team_;
  std::span<const FitGroup> planned_;
  TableLoader& loader_;
  Observer& observer_;
  Log& log_;
  StopCause stop_ = StopCause::none;
  int64_t histogram_pool_bytes_ = 0;
  double winner_seconds_ = 0;

  // On rank 0.
  JobState* state_ = nullptr;
  std::unique_ptr<RootQueue> queue_;
  OrderSource order_for_;
};

}  // namespace coppice
