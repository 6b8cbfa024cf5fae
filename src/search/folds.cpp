#include "search/folds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "search/folds_checks.h"
#include "search/keyed_permutation.h"
#include "search/strata.h"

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
  if (!job.data.test.empty()) require_labels(data, data.test, test, "data.test");
  if (!job.data.validation.empty()) require_labels(data, data.validation, validation, "data.validation");
  const int64_t all = data.train.global_rows + data.test.global_rows + data.validation.global_rows;
  folds.rows = {
      .train = train, .test = test, .validation = validation, .left_out = all - train - test - validation};
  return folds;
}

std::vector<KeyedPermutation> shuffles_of(const Strata& strata, uint64_t seed, Purpose purpose) {
  std::vector<KeyedPermutation> shuffles;
  for (const int64_t size : strata.sizes()) {
    shuffles.emplace_back(derive_key(derive_key(seed, purpose), shuffles.size()), size);
  }
  return shuffles;
}

// Shares `total` in proportion to `sizes`. What rounding down leaves goes to the largest remainders, and
// among equal ones to the first.
std::vector<int64_t> apportion(int64_t total, const std::vector<int64_t>& sizes) {
  const int64_t whole = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  std::vector<int64_t> shares;
  std::vector<std::pair<int64_t, size_t>> claims;
  int64_t left = total;
  for (const int64_t size : sizes) {
    const __int128_t product = static_cast<__int128_t>(size) * total;
    claims.emplace_back(-static_cast<int64_t>(product % whole), shares.size());
    shares.push_back(static_cast<int64_t>(product / whole));
    left -= shares.back();
  }
  std::ranges::sort(claims);
  for (const auto& claim : std::span(claims).first(left)) ++shares[claim.second];
  return shares;
}

// Collective. Moves rows from `folds.train` to `folds.test`.
void hold_out_test_rows(Comm& comm, const Dataset& data, double fraction, uint64_t seed, Folds& folds,
                        Log& log) {
  const auto count = static_cast<int64_t>(std::ceil(fraction * static_cast<double>(folds.rows.train)));
  if (count <= 0 || count >= folds.rows.train) {
    throw InputError("data.test_size: {} of {} labelled rows leaves none to {}; {} it or give more rows",
                     fraction, folds.rows.train, count > 0 ? "train on" : "test on",
                     count > 0 ? "lower" : "raise");
  }
  const Strata strata(comm, data, folds.train, data.schema.task != Task::regression);
  const std::vector<int64_t> shares = apportion(count, strata.sizes());
  const std::vector<KeyedPermutation> shuffles = shuffles_of(strata, seed, Purpose::test_rows);
  strata.for_each_row([&](int32_t row, int stratum, int64_t ordinal) {
    const bool held_out = shuffles[stratum](ordinal) < shares[stratum];
    folds.test[row] = static_cast<uint8_t>(held_out);
    folds.train[row] = static_cast<uint8_t>(!held_out);
  });
  folds.rows.test = count;
  folds.rows.train -= count;

  for (const int stratum : strata.by_first_row()) {
    if (shares[stratum] < strata.sizes()[stratum]) continue;
    log.warn(fmt::format("data.test_size holds out every row of class '{}', so the model never sees it",
                         data.schema.classes[stratum]));
    break;
  }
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

// Collective.
void assign_folds(Comm& comm, const Dataset& data, const CvSpec& cv, uint64_t seed, Folds& folds) {
  const bool has_classes = data.schema.task != Task::regression;
  if (cv.kind == FoldKind::stratified && !has_classes) {
    throw InputError(
        "search.cv.kind: stratified folds need classes, but '{}' is a regression's target; use kfold",
        data.schema.label_name);
  }
  if (cv.folds > folds.rows.train) {
    throw InputError("search.cv: {} folds are more than the {} training rows; use fewer folds", cv.folds,
                     folds.rows.train);
  }
  const Strata strata(comm, data, folds.train, has_classes && cv.kind != FoldKind::kfold);
  if (const int64_t largest = std::ranges::max(strata.sizes()); cv.folds > largest) {
    throw InputError(
        "search.cv: {} stratified folds are more than the {} training rows of the largest class; use fewer "
        "folds or "
        "set search.cv.kind to kfold",
        cv.folds, largest);
  }

  folds.count = cv.folds;
  folds.fold_of_row.assign(folds.train.size(), -1);
  Deal deal(strata, cv.folds);
  const std::vector<KeyedPermutation> shuffles = shuffles_of(strata, seed, Purpose::fold_shuffle);
  strata.for_each_row([&](int32_t row, int stratum, int64_t ordinal) {
    folds.fold_of_row[row] = cv.shuffle ? deal.dealt_fold(stratum, shuffles[stratum](ordinal))
                                        : deal.filled_fold(stratum, ordinal);
  });
}

}  // namespace

RowMask Folds::held_out(int fold) const {
  RowMask mask(fold_of_row.size());
  std::ranges::transform(fold_of_row, mask.begin(), [fold](int32_t own) { return own == fold; });
  return mask;
}

RowMask Folds::fitted(int fold) const {
  RowMask mask(fold_of_row.size());
  std::ranges::transform(fold_of_row, mask.begin(), [fold](int32_t own) { return own >= 0 && own != fold; });
  return mask;
}

Folds make_folds(Comm& comm, const Job& job, const Dataset& data, Log& log) {
  Folds folds = find_labelled_rows(comm, job, data);
  if (job.data.test_size) hold_out_test_rows(comm, data, *job.data.test_size, job.seed, folds, log);
  if (job.search) assign_folds(comm, data, job.search->cv, job.seed, folds);
  check_folds(comm, job, data, folds, log);
  return folds;
}

}  // namespace coppice
