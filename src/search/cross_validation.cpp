#include "search/cross_validation.h"

#include <algorithm>
#include <limits>

#include "base/stopwatch.h"
#include "kernels/api/parallel.h"
#include "search/workshop.h"

namespace coppice {
namespace {

// One group on one fold.
struct FoldFit {
  const FitGroup& group;
  int fold;
  RowMask fitted;
  RowMask held_out;
  size_t next_stop = 0;
  double seconds = 0;

  bool done() const { return next_stop == group.stops.size(); }
};

// Fits are numbered fold by fold within a group, so that candidates are complete early.
class CrossValidation {
 public:
  CrossValidation(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups,
                  Scoreboard& board)
      : search_(context.job.search.value()),
        type_(context.job.type),
        table_(table),
        groups_(groups),
        board_(board),
        fit_count_(std::ssize(groups) * table.folds().count),
        plan_(plan_resources(context, table, groups, fit_count_)),
        workshop_(context, table, plan_) {}

  int64_t pool_bytes() const { return plan_.pool_bytes(); }

  void run() {
    int64_t next = 0;
    if (const int threads = plan_.separate_threads; threads > 0 && type_ == ModelType::boosting) {
      // Among few fits, an odd one out would leave the other threads idle for long.
      next = fit_count_ >= 8 * int64_t{threads} ? fit_count_ : fit_count_ / threads * threads;
      parallel_for(threads, next,
                   [&](int64_t fit, int thread) { run_batch(workshop_.of_thread(thread), fit, fit + 1); });
      workshop_.close_threads();
    }
    for (; next < fit_count_; next += plan_.fits_together) {
      run_batch(workshop_.whole_rank(), next, std::min(fit_count_, next + plan_.fits_together));
    }
  }

 private:
  FitRequest request_for(const FoldFit& fit) const {
    const RowMask& tracked = search_.return_train_score ? table_.folds().train : fit.held_out;
    // If a candidate could win and then not be refitted, it is better to say so now.
    const int folds = table_.folds().count;
    const int64_t model_bytes = search_.refit ? plan_.model_bytes / folds * (folds - 1) : 0;
    return {fit.group.params, fit.group.variants, fit.fitted, tracked, false, model_bytes};
  }

  void run_batch(Workbench& bench, int64_t begin, int64_t end) {
    Stopwatch watch;
    const Folds& folds = table_.folds();
    std::vector<FoldFit> batch;
    for (int64_t number = begin; number < end; ++number) {
      const auto fold = static_cast<int>(number % folds.count);
      batch.push_back({groups_[number / folds.count], fold, folds.fitted(fold), folds.held_out(fold)});
    }
    std::vector<FitRequest> requests(batch.size());
    std::ranges::transform(batch, requests.begin(), [&](const FoldFit& fit) { return request_for(fit); });
    const std::unique_ptr<Fits> fits = workshop_.start(bench, std::move(requests));

    for (int rounds = 0; !std::ranges::all_of(batch, &FoldFit::done);) {
      int stride = fits->rounds_per_stride();
      double cost = 0;
      for (const FoldFit& fit : batch) {
        if (fit.done()) continue;
        stride = std::min(stride, fit.group.stops[fit.next_stop].rounds - rounds);
        cost += fit.group.round_cost;
      }
      fits->grow_to(rounds += stride);
      const double seconds = watch.lap();
      for (size_t i = 0; i < batch.size(); ++i) {
        if (batch[i].done()) continue;
        batch[i].seconds += seconds * batch[i].group.round_cost / cost;
        score_stops(bench, *fits, i, batch[i], rounds);
      }
      board_.add_work(cost * stride);
      watch.lap();
    }
    board_.finish_fits(end - begin, fits->trees_grown());
  }

  void score_stops(Workbench& bench, Fits& fits, size_t index, FoldFit& fit, int rounds) {
    for (; !fit.done() && fit.group.stops[fit.next_stop].rounds == rounds; ++fit.next_stop) {
      const Stop& stop = fit.group.stops[fit.next_stop];
      const Stopwatch watch;
      const std::span<const float> margins = fits.margins(index, stop.variant);
      const auto score_rows = [&](const RowMask& rows) {
        if (fits.diverged(index))
          return std::vector(board_.scorers().size(), std::numeric_limits<double>::quiet_NaN());
        return score(bench.comm(), bench.plan().threads, table_.scored(fits.link(index), margins, rows),
                     board_.scorers());
      };
      FoldScores scores{
          .test = score_rows(fit.held_out), .fit_seconds = fit.seconds, .score_seconds = watch.seconds()};
      if (search_.return_train_score) scores.train = score_rows(fit.fitted);
      board_.record(stop.candidate, fit.fold, scores);
    }
  }

  const SearchSpec& search_;
  ModelType type_;
  const BinnedTable& table_;
  std::span<const FitGroup> groups_;
  Scoreboard& board_;
  int64_t fit_count_;
  ResourcePlan plan_;
  Workshop workshop_;
};

}  // namespace

int64_t cross_validate(const JobContext& context, const BinnedTable& table, std::span<const FitGroup> groups,
                       Scoreboard& board) {
  CrossValidation validation(context, table, groups, board);
  validation.run();
  return validation.pool_bytes();
}

}  // namespace coppice
