#include "folds/folds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "folds/group_folds.h"
#include "folds/hold_out.h"
#include "folds/split_checks.h"
#include "folds/strata.h"
#include "folds/time_folds.h"

namespace coppice {
namespace {

// Returns how many of the part's local rows have a label.
int64_t mark_labelled(const Dataset& data, const Part& part, RowMask& mask) {
  mask.resize(data.labels.size());
  const auto begin = mask.begin() + part.local_begin;
  const auto end =
      std::transform(data.labels.begin() + part.local_begin, data.labels.begin() + part.local_end, begin,
                     [](float label) { return std::isnan(label) ? 0 : 1; });
  return std::accumulate(begin, end, 0);
}

void require_labels(const Dataset& data, const Part& part, int64_t labelled, std::string_view key) {
  if (labelled > 0) return;
  if (part.global_rows == 0) throw InputError("{} has no rows; name files that hold some", key);
  if (const auto& subset = data.schema.subset) {
    throw InputError("{} has no row with a label {} where {} is {}; give some, or take that value's rows out",
                     key, in_quotes(data.schema.label_name), in_quotes(subset->column),
                     in_quotes(subset->value));
  }
  throw InputError("{}: '{}' is missing in all {} rows; check data.label and data.missing", key,
                   data.schema.label_name, part.global_rows);
}

// Collective.
Folds find_labelled_rows(Comm& comm, const Job& job, const Dataset& data) {
  Folds folds;
  std::array counts = {mark_labelled(data, data.train, folds.train),
                       mark_labelled(data, data.test, folds.test),
                       mark_labelled(data, data.validation, folds.validation)};
  comm.sum(std::span<int64_t>(counts));
  const auto [train, test, validation] = counts;
  require_labels(data, data.train, train, "data.train");
  if (!job.data.test.empty() && !data.schema.subset) require_labels(data, data.test, test, "data.test");
  if (!job.data.validation.empty()) require_labels(data, data.validation, validation, "data.validation");
  const int64_t all = data.train.global_rows + data.test.global_rows + data.validation.global_rows;
  const int64_t left_out = data.schema.subset ? data.unlabelled_rows : all - train - test - validation;
  folds.rows = {.train = train, .test = test, .validation = validation, .left_out = left_out};
  return folds;
}

// scikit-learn lines the strata up by first appearance and deals the line out to the folds like cards. That
// sets how many rows of a stratum each fold gets. With one stratum, these are the sizes of KFold.
class Deal {
 public:
  Deal(const Strata& strata, int folds) : folds_(folds), hands_(strata.sizes().size()) {
    int64_t offset = 0;
    for (const int stratum : strata.by_first_row()) {
      hands_[stratum] = {.offset = offset, .rows = strata.sizes()[stratum]};
      offset += strata.sizes()[stratum];
    }
  }

  int32_t dealt_fold(int stratum, int64_t place) const {
    return static_cast<int32_t>((hands_[stratum].offset + place) % folds_);
  }

  // A stratum's rows fill fold 0, then fold 1, and so on. Its ordinals must come in ascending order.
  int32_t filled_fold(int stratum, int64_t ordinal) {
    Hand& hand = hands_[stratum];
    while (ordinal >= hand.fold_end) {
      ++hand.fold;
      hand.fold_end +=
          cards_among_first(hand.offset + hand.rows, hand.fold) - cards_among_first(hand.offset, hand.fold);
    }
    return hand.fold;
  }

 private:
  struct Hand {
    int64_t offset = 0;
    int64_t rows = 0;
    int32_t fold = -1;  // being filled
    int64_t fold_end = 0;
  };

  int64_t cards_among_first(int64_t cards, int32_t fold) const { return divide_up(cards - fold, folds_); }

  int64_t folds_;
  std::vector<Hand> hands_;
};

uint64_t shuffle_key(uint64_t seed, int repeat) {
  const uint64_t key = derive_key(seed, Purpose::fold_shuffle);
  return repeat == 0 ? key : derive_key(mix64(key), repeat);
}

// Where each row stands in its stratum, from which the folds of any shuffle follow.
class ShuffledDeal {
 public:
  ShuffledDeal(const Strata& strata, int folds, size_t rows, uint64_t seed)
      : deal_(strata, folds), sizes_(strata.sizes()), places_(rows, -1), seed_(seed) {
    strata.for_each_row([&](int32_t row, int stratum, int64_t ordinal) {
      places_[row] = ordinal * std::ssize(sizes_) + stratum;
    });
  }

  FoldNumbers numbers_in(int repeat) const {
    const std::vector<KeyedPermutation> shuffles = shuffles_of(sizes_, shuffle_key(seed_, repeat));
    FoldNumbers numbers(places_.size(), -1);
    for (size_t row = 0; row < places_.size(); ++row) {
      if (places_[row] < 0) continue;
      const auto stratum = static_cast<int>(places_[row] % std::ssize(sizes_));
      numbers[row] = deal_.dealt_fold(stratum, shuffles[stratum](places_[row] / std::ssize(sizes_)));
    }
    return numbers;
  }

 private:
  Deal deal_;
  std::vector<int64_t> sizes_;
  std::vector<int64_t> places_;
  uint64_t seed_;
};

void take_deal(const CvSpec& cv, std::function<FoldNumbers(int)> deal, Folds& folds) {
  folds.repeats = cv.repeats;
  folds.count = cv.folds * cv.repeats;
  folds.fold_of_row = deal(0);
  if (cv.repeats > 1) folds.deal = std::move(deal);
}

// Collective.
void deal_rows(Comm& comm, const Job& job, const Dataset& data, bool stratified, Folds& folds) {
  const CvSpec& cv = job.search.value().cv;
  if (cv.folds > folds.rows.train) {
    throw InputError("search.cv: {} folds are more than the {} training rows; use fewer folds", cv.folds,
                     folds.rows.train);
  }
  const Strata strata(comm, data, folds.train, stratified);
  if (const int64_t largest = std::ranges::max(strata.sizes()); cv.folds > largest) {
    throw InputError(
        "search.cv: {} stratified folds are more than the {} training rows of the largest class; use fewer "
        "folds or set search.cv.kind to kfold",
        cv.folds, largest);
  }
  if (cv.shuffle || cv.repeats > 1) {
    const auto deal = std::make_shared<const ShuffledDeal>(strata, cv.folds, folds.train.size(), job.seed);
    take_deal(cv, [deal](int repeat) { return deal->numbers_in(repeat); }, folds);
    return;
  }
  folds.count = cv.folds;
  folds.fold_of_row.assign(folds.train.size(), -1);
  Deal deal(strata, cv.folds);
  strata.for_each_row([&](int32_t row, int stratum, int64_t ordinal) {
    folds.fold_of_row[row] = deal.filled_fold(stratum, ordinal);
  });
}

// Collective.
void deal_whole_groups(Comm& comm, const Job& job, const Dataset& data, bool stratified, Folds& folds) {
  const CvSpec& cv = job.search.value().cv;
  const auto groups = std::make_shared<GroupTable>(GroupTable::by_class(comm, data, folds.train, stratified));
  if (groups->size() < cv.folds) {
    throw InputError("search.cv: {} folds are more than the {} of {} in the training rows; use fewer folds",
                     cv.folds, count_text(groups->size(), "group"), in_quotes(job.data.group.value()));
  }
  const auto deal = [groups, count = cv.folds, shuffle = cv.shuffle || cv.repeats > 1,
                     seed = job.seed](int repeat) {
    return deal_groups(*groups, count, shuffle ? std::optional(shuffle_key(seed, repeat)) : std::nullopt);
  };
  take_deal(cv, deal, folds);
}

// Collective.
void check_groups_stay_whole(Comm& comm, const Job& job, const Dataset& data, const Folds& folds) {
  const GroupTable groups(comm, data, folds.train, [&](size_t row) { return folds.fold_of_row[row] + 1; });
  int64_t parted = 0;
  for (int32_t group = 0; group < groups.size(); ++group) parted += groups.counts(group).size() > 1 ? 1 : 0;
  if (parted == 0) return;
  throw InputError(
      "search.cv.column: {} parts {} of {}; give the rows of a group one fold number, or leave out "
      "data.group",
      in_quotes(job.search.value().cv.column.value()), count_text(parted, "group"),
      in_quotes(job.data.group.value()));
}

// Collective. The distinct numbers, in ascending order, are the folds.
void follow_column(Comm& comm, const Job& job, const Dataset& data, Folds& folds) {
  constexpr size_t most_folds = 10'000;
  std::set<int32_t> mine;
  for (size_t row = 0; row < folds.train.size() && mine.size() <= most_folds; ++row) {
    if (folds.train[row] != 0 && column_of<Role::fold>(data.roles)[row] >= 0)
      mine.insert(column_of<Role::fold>(data.roles)[row]);
  }
  std::vector<int32_t> numbers = all_gather_joined(comm, std::vector(mine.begin(), mine.end()));
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  if (numbers.empty() || numbers.size() > most_folds) {
    throw InputError(
        "search.cv.column: {} {}; give each row to be scored the number of its fold, from 0",
        in_quotes(job.search.value().cv.column.value()),
        numbers.empty() ? "is -1 in all training rows" : "has more than the limit of 10,000 folds");
  }
  folds.count = static_cast<int>(numbers.size());
  folds.fold_of_row.assign(folds.train.size(), -1);
  for (size_t row = 0; row < folds.train.size(); ++row) {
    if (folds.train[row] == 0 || column_of<Role::fold>(data.roles)[row] < 0) continue;
    folds.fold_of_row[row] = static_cast<int32_t>(
        std::ranges::lower_bound(numbers, column_of<Role::fold>(data.roles)[row]) - numbers.begin());
  }
  if (job.data.group) check_groups_stay_whole(comm, job, data, folds);
}

// Collective.
void assign_folds(Comm& comm, const Job& job, const Dataset& data, Folds& folds) {
  const FoldKind kind = job.fold_kind(data.schema.task);
  const bool stratified = kind == FoldKind::stratified || kind == FoldKind::stratified_group;
  if (stratified && !has_classes(data.schema.task)) {
    throw InputError("search.cv.kind: stratified folds need classes, but {} is a regression's target; use {}",
                     in_quotes(data.schema.label_name), job.data.group ? "group" : "kfold");
  }
  if (kind == FoldKind::time) {
    cut_time_folds(comm, job, data, folds);
  } else if (kind == FoldKind::column) {
    follow_column(comm, job, data, folds);
  } else if (kind == FoldKind::validation) {
    folds.count = 1;
    folds.fold_of_row.assign(folds.validation.begin(), folds.validation.end());
    for (int32_t& number : folds.fold_of_row) --number;
  } else if (kind == FoldKind::group || kind == FoldKind::stratified_group) {
    deal_whole_groups(comm, job, data, stratified, folds);
  } else {
    deal_rows(comm, job, data, stratified, folds);
  }
}

// Collective. Scores on few rows are noisy, and on many rows one split is enough.
void assign_folds_by_rows(Comm& comm, Job job, const Dataset& data, Folds& folds) {
  const int64_t rows = folds.rows.train;
  constexpr int64_t usual_width = 40;
  const int64_t width =
      data.slab.sparse ? usual_width : std::max<int64_t>(data.slab.feature_count(), usual_width);
  const int64_t size = rows * data.schema.outputs() * width / usual_width;
  const bool is_large = rows >= 20'000 && size >= 200'000;
  CvSpec& cv = job.search.value().cv;
  cv.repeats = size < 500 ? 4 : size < 2000 ? 2 : 1;
  if (is_large) cv.folds = rows >= 2'000'000 ? 20 : 10;
  assign_folds(comm, job, data, folds);
  if (!is_large) return;
  folds.count = 1;
  for (int32_t& fold : folds.fold_of_row) fold = fold == 0 ? 0 : -1;
}

}  // namespace

RowMask Folds::held_out(int fold) const {
  const int per_repeat = count / repeats;
  const FoldNumbers later = fold < per_repeat ? FoldNumbers() : deal(fold / per_repeat);
  RowMask mask(fold_of_row.size());
  std::ranges::transform(fold < per_repeat ? fold_of_row : later, mask.begin(),
                         [wanted = fold % per_repeat](int32_t own) { return own == wanted; });
  return mask;
}

RowMask Folds::fitted(int fold) const {
  RowMask mask = held_out(fold);
  for (size_t row = 0; row < mask.size(); ++row) {
    const bool in_time =
        first_fitted.empty() || (first_fitted[row] <= fold && (end_fitted.empty() || fold < end_fitted[row]));
    mask[row] = train[row] != 0 && mask[row] == 0 && in_time ? 1 : 0;
  }
  return mask;
}

Folds make_folds(Comm& comm, const Job& job, const Dataset& data, Log& log) {
  Folds folds = find_labelled_rows(comm, job, data);
  if (job.data.test_size) hold_out_test_rows(comm, job, data, folds, log);
  if (job.search && job.search->cv.follows_rows) {
    assign_folds_by_rows(comm, job, data, folds);
  } else if (job.search) {
    assign_folds(comm, job, data, folds);
  }
  check_folds(comm, job, data, folds, log);
  return folds;
}

}  // namespace coppice
