#include "folds/time_folds.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "folds/group_folds.h"
#include "folds/strata.h"

namespace coppice {
namespace {

// An integer that is ordered as the time is.
using Instant = int64_t;
constexpr Instant never = std::numeric_limits<Instant>::max();
constexpr Instant before_all = std::numeric_limits<Instant>::min();

int64_t flip_negative(int64_t bits) { return bits < 0 ? bits ^ never : bits; }
Instant instant_of(double time) { return flip_negative(bits_as<int64_t>(time + 0.0)); }
double time_of(Instant instant) { return bits_as<double>(flip_negative(instant)); }

// The times of the rows in a mask. Its questions are collective.
class Timeline {
 public:
  // Collective.
  Timeline(Comm& comm, const Job& job, const Dataset& data, const RowMask& mask)
      : comm_(comm), own_(mask.size(), never) {
    Strata(comm, data, mask, false).for_each_row([&](int32_t row, int /*stratum*/, int64_t ordinal) {
      own_[row] =
          instant_of(job.data.time ? column_of<Role::time>(data.roles)[row] : static_cast<double>(ordinal));
    });
    if (job.data.group) placed_ = starts_of(GroupTable::by_class(comm, data, mask, false));
    for (size_t row = 0; row < mask.size(); ++row) {
      if (mask[row] != 0) sorted_.push_back(placed(row));
    }
    if (!std::ranges::is_sorted(sorted_)) std::ranges::sort(sorted_);
    rows_ = comm.sum(std::ssize(sorted_));
  }

  int64_t rows() const { return rows_; }
  double last_time() const { return time_of(latest_before(never)); }
  Instant own(size_t row) const { return own_[row]; }
  Instant placed(size_t row) const { return placed_.empty() ? own_[row] : placed_[row]; }  // its group's

  // Ascending instants, as near to having `places` rows before them as ties allow. Each has rows of its own,
  // and there are rows before the first. None if the distinct times are too few for that.
  std::optional<std::vector<Instant>> cuts_near(const std::vector<int64_t>& places) const {
    const Instant first = after(before_all);
    std::vector<Instant> cuts = select(places);
    const std::vector<int64_t> before = rows_up_to(cuts, -1);
    const std::vector<int64_t> through = rows_up_to(cuts, 0);
    for (size_t i = 0; i < cuts.size(); ++i) {
      if (through[i] - places[i] < places[i] - before[i]) cuts[i] = after(cuts[i]);
      const Instant previous = i == 0 ? first : cuts[i - 1];
      if (cuts[i] <= previous) cuts[i] = after(previous);
    }
    Instant next = never;
    for (size_t i = cuts.size(); i-- > 0; next = cuts[i]) {
      if (cuts[i] >= next) cuts[i] = latest_before(next);
    }
    if (cuts.front() <= first) return std::nullopt;
    return cuts;
  }

 private:
  std::vector<Instant> starts_of(const GroupTable& groups) const {
    std::vector<Instant> starts(groups.size(), never);
    for (size_t row = 0; row < own_.size(); ++row) {
      const int32_t group = groups.group_of_row()[row];
      if (group >= 0) starts[group] = std::min(starts[group], own_[row]);
    }
    comm_.min(std::span(starts));
    return groups.spread(starts, never);
  }

  Instant after(Instant instant) const {
    const auto next = std::ranges::upper_bound(sorted_, instant);
    return comm_.min(next == sorted_.end() ? never : *next);
  }

  Instant latest_before(Instant instant) const {
    const auto next = std::ranges::lower_bound(sorted_, instant);
    return comm_.max(next == sorted_.begin() ? before_all : *(next - 1));
  }

  std::vector<int64_t> rows_up_to(std::vector<Instant> instants, int64_t shift) const {
    for (int64_t& entry : instants)
      entry = std::ranges::upper_bound(sorted_, entry + shift) - sorted_.begin();
    comm_.sum(std::span(instants));
    return instants;
  }

  // The instants at these places of the order over all ranks, by bisection.
  std::vector<Instant> select(const std::vector<int64_t>& places) const {
    std::vector<Instant> low(places.size(), after(before_all));
    std::vector<Instant> high(places.size(), latest_before(never));
    std::vector<Instant> middle(places.size());
    while (low != high) {
      std::ranges::transform(low, high, middle.begin(),
                             [](Instant a, Instant b) { return std::midpoint(a, b); });
      const std::vector<int64_t> rows = rows_up_to(middle, 0);
      for (size_t i = 0; i < places.size(); ++i) {
        if (rows[i] > places[i]) {
          high[i] = middle[i];
        } else {
          low[i] = middle[i] + 1;
        }
      }
    }
    return low;
  }

  Comm& comm_;
  std::vector<Instant> own_;
  std::vector<Instant> placed_;
  std::vector<Instant> sorted_;
  int64_t rows_ = 0;
};

std::string too_few_times(const Job& job, int64_t needed) {
  if (!job.data.group) {
    return fmt::format("data.time {} has fewer than {} distinct times", in_quotes(*job.data.time), needed);
  }
  return fmt::format(
      "the groups of {} start at fewer than {} distinct times, and each goes whole where it starts (leave "
      "out "
      "data.group if a group may be on both sides)",
      in_quotes(*job.data.group), needed);
}

// How many of the ascending `cuts` are at or before `instant`.
int32_t cuts_passed(const std::vector<Instant>& cuts, Instant instant) {
  return static_cast<int32_t>(std::ranges::upper_bound(cuts, instant) - cuts.begin());
}

std::vector<double> starts_by_length(const CvSpec& cv, const Timeline& timeline) {
  const double last = timeline.last_time();
  std::vector<double> starts(cv.folds);
  for (int fold = 0; fold < cv.folds; ++fold) starts[fold] = last - (cv.folds - fold) * cv.test_size.value();
  return starts;
}

std::vector<double> starts_by_rows(const Job& job, const Timeline& timeline) {
  const int folds = job.search.value().cv.folds;
  const int64_t fold_rows = timeline.rows() / (folds + 1);
  if (fold_rows == 0) {
    throw InputError("search.cv: {} time folds need more than the {} training rows; use fewer folds", folds,
                     timeline.rows());
  }
  std::vector<int64_t> places(folds);
  for (int fold = 0; fold < folds; ++fold) places[fold] = timeline.rows() - (folds - fold) * fold_rows;
  const auto cuts = timeline.cuts_near(places);
  if (!cuts) {
    throw InputError("search.cv: the training rows do not make {} time folds, as {}; use fewer folds", folds,
                     too_few_times(job, folds + 1));
  }
  std::vector<double> starts(folds);
  std::ranges::transform(*cuts, starts.begin(), time_of);
  return starts;
}

}  // namespace

void cut_time_folds(Comm& comm, const Job& job, const Dataset& data, Folds& folds) {
  const CvSpec& cv = job.search.value().cv;
  const Timeline timeline(comm, job, data, folds.train);
  const std::vector<double> starts =
      cv.test_size ? starts_by_length(cv, timeline) : starts_by_rows(job, timeline);
  // Folds of a given length end at the last time, so each begins just after its start.
  const auto cuts_back_by = [&](double span) {
    std::vector<Instant> cuts(starts.size());
    std::ranges::transform(starts, cuts.begin(),
                           [&](double start) { return instant_of(start - span) + (cv.test_size ? 1 : 0); });
    return cuts;
  };
  const std::vector<Instant> cuts = cuts_back_by(0);
  const std::vector<Instant> fitting_ends = cuts_back_by(cv.gap);
  const std::vector<Instant> fitting_starts = cuts_back_by(cv.gap + cv.max_train_size.value_or(0));

  folds.count = cv.folds;
  folds.fold_of_row.assign(folds.train.size(), -1);
  folds.first_fitted.assign(folds.train.size(), cv.folds);
  if (cv.max_train_size) folds.end_fitted.resize(folds.train.size());
  for (size_t row = 0; row < folds.train.size(); ++row) {
    if (folds.train[row] == 0) continue;
    folds.fold_of_row[row] = cuts_passed(cuts, timeline.placed(row)) - 1;
    folds.first_fitted[row] = cuts_passed(fitting_ends, timeline.own(row));
    if (cv.max_train_size) folds.end_fitted[row] = cuts_passed(fitting_starts, timeline.own(row));
  }
  for (int fold = 0; fold < cv.folds && (cv.test_size || cv.max_train_size); ++fold) {
    const bool lacks_fit = comm.sum(std::ranges::count(folds.fitted(fold), 1)) == 0;
    if (!lacks_fit && comm.sum(std::ranges::count(folds.fold_of_row, fold)) > 0) continue;
    throw InputError(
        "search.cv: time fold {} has no row to {}; change folds, test_size, gap or max_train_size", fold,
        lacks_fit ? "fit" : "score");
  }
}

SetAside latest_rows(Comm& comm, const Job& job, const Dataset& data, const RowMask& mask, int64_t count,
                     std::string_view key) {
  const Timeline timeline(comm, job, data, mask);
  const auto cuts = timeline.cuts_near({timeline.rows() - count});
  if (!cuts) {
    throw InputError("{} takes the latest rows, but {}; give rows of more times", key, too_few_times(job, 2));
  }
  SetAside sides{RowMask(mask.size()), RowMask(mask.size())};
  for (size_t row = 0; row < mask.size(); ++row) {
    if (mask[row] == 0) continue;
    sides.taken[row] = timeline.placed(row) >= cuts->front() ? 1 : 0;
    sides.left[row] = timeline.own(row) < cuts->front() ? 1 : 0;
    sides.too_late += 1 - sides.taken[row] - sides.left[row];
  }
  sides.too_late = comm.sum(sides.too_late);
  return sides;
}

}  // namespace coppice
