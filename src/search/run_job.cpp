#include "search/run_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "base/text.h"
#include "search/cross_validation.h"
#include "search/final_fit.h"

namespace coppice {
namespace {

std::string table_line(const Schema& schema, int64_t rows) {
  std::string text =
      fmt::format("{} of {}; {}", count_text(rows, "training row"),
                  count_text(std::ssize(schema.feature_names), "feature"), name_of(schema.task));
  if (schema.task == Task::binary) {
    text +=
        fmt::format(", with {} as the positive class", in_quotes(schema.classes.at(schema.positive_class)));
  } else if (schema.task == Task::multiclass) {
    text += fmt::format(", with {} classes", schema.classes.size());
  }
  return text;
}

class JobRun {
 public:
  JobRun(const JobContext& context, Log& log, const ProgressSink& sink)
      : context_(context), log_(log), sink_(sink) {}

  Outcome run() && {
    const Job& job = context_.job;
    if (job.search && !job.search->refit && !(job.data.test.empty() && job.data.validation.empty())) {
      log_.warn("with search.refit off there is no model to score on data.test or data.validation");
    }
    const int64_t winner = job.search ? search() : 0;
    if (!job.search || job.search->refit) {
      const Params params = job.candidate(winner).params;
      const BinnedTable& table = table_for(params.max_bin);
      const Stopwatch watch;
      run_final_fit(context_, table, params, sink_, log_, outcome_);
      outcome_.seconds.refit = watch.seconds();
    }
    return std::move(outcome_);
  }

 private:
  // One table is held at a time.
  const BinnedTable& table_for(int max_bin) {
    if (table_ && table_->max_bin() == max_bin) return *table_;
    Log unheard;  // the rows are the same as before, and so is all that there is to say of them
    Log& log = table_ ? unheard : log_;
    table_.reset();
    table_ = std::make_unique<BinnedTable>(context_.comm, context_.device, context_.job, max_bin,
                                           context_.placement.threads, log);
    const Dataset& data = table_->data();
    log.note(table_line(data.schema, table_->folds().rows.train));
    outcome_.schema = data.schema;
    outcome_.rows = table_->folds().rows;
    outcome_.local_rows = data.train.local_end - data.train.local_begin;
    outcome_.seconds.read += data.read_seconds;
    outcome_.seconds.bin += data.bin_seconds;
    return *table_;
  }

  // Returns the winner.
  int64_t search() {
    const std::vector<FitGroup> groups = plan_fits(context_.job);
    const int folds = table_for(groups[0].params.max_bin).folds().count;
    Scoreboard board(context_.job, outcome_.schema.task, groups, folds, sink_);
    for (auto begin = groups.begin(); begin != groups.end();) {
      const int max_bin = begin->params.max_bin;
      const auto end =
          std::find_if(begin, groups.end(), [&](const FitGroup& g) { return g.params.max_bin != max_bin; });
      const BinnedTable& table = table_for(max_bin);
      const Stopwatch watch;
      const int64_t pool_bytes = cross_validate(context_, table, {begin, end}, board);
      outcome_.histogram_pool_bytes = std::max(outcome_.histogram_pool_bytes, pool_bytes);
      outcome_.seconds.search += watch.seconds();
      begin = end;
    }
    outcome_.trees_grown = board.trees_grown();
    return outcome_.search.emplace(board.take_results(log_)).best_index;
  }

  JobContext context_;
  Log& log_;
  const ProgressSink& sink_;
  std::unique_ptr<BinnedTable> table_;
  Outcome outcome_;
};

}  // namespace

Outcome run_job(Comm& comm, Device& device, const Placement& placement, const Job& job, Log& log,
                const ProgressSink& progress) {
  return JobRun({comm, device, placement, job}, log, progress).run();
}

}  // namespace coppice
