#include "folds/hold_out.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "folds/group_folds.h"
#include "folds/split_checks.h"
#include "folds/strata.h"
#include "folds/time_folds.h"

namespace coppice {
namespace {

struct Request {
  std::string_view key;  // for messages
  double fraction = 0;
  Purpose purpose = Purpose::test_rows;
};

// Collective.
int64_t count_selected(Comm& comm, const RowMask& mask) { return comm.sum(std::ranges::count(mask, 1)); }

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

// Collective.
RowMask pick_rows(Comm& comm, const Dataset& data, const RowMask& from, int64_t count, uint64_t key,
                  bool classes_on_both_sides) {
  const Strata strata(comm, data, from, has_classes(data.schema.task));
  std::vector<int64_t> shares = apportion(count, strata.sizes());
  for (size_t stratum = 0; stratum < shares.size() && classes_on_both_sides; ++stratum) {
    const int64_t size = strata.sizes()[stratum];
    shares[stratum] = size < 2 ? 0 : std::clamp<int64_t>(shares[stratum], 1, size - 1);
  }
  const std::vector<KeyedPermutation> shuffles = shuffles_of(strata.sizes(), key);
  RowMask picked(from.size());
  strata.for_each_row([&](int32_t row, int stratum, int64_t ordinal) {
    picked[row] = shuffles[stratum](ordinal) < shares[stratum] ? 1 : 0;
  });
  return picked;
}

SetAside with_the_rest(RowMask taken, RowMask from) {
  for (size_t row = 0; row < from.size(); ++row) from[row] ^= taken[row];
  return {std::move(taken), std::move(from)};
}

// Collective.
SetAside set_aside(Comm& comm, const Job& job, const Dataset& data, const RowMask& from, Request request) {
  const int64_t rows = count_selected(comm, from);
  const auto count = static_cast<int64_t>(std::ceil(request.fraction * static_cast<double>(rows)));
  if (count <= 0 || count >= rows) {
    throw InputError("{}: {} of {} labelled rows leaves none to {}; {} it or give more rows", request.key,
                     request.fraction, rows, count > 0 ? "train on" : "score", count > 0 ? "lower" : "raise");
  }
  if (job.data.time || job.fold_kind(data.schema.task) == FoldKind::time) {
    return latest_rows(comm, job, data, from, count, request.key);
  }
  const uint64_t key = derive_key(job.seed, request.purpose);
  if (!job.data.group)
    return with_the_rest(pick_rows(comm, data, from, count, key, request.purpose == Purpose::carved_rows),
                         from);

  const GroupTable groups = GroupTable::by_class(comm, data, from, has_classes(data.schema.task));
  if (groups.size() < 2) {
    throw InputError("{} takes whole groups, but the rows to take from are all in one group of {}; give more",
                     request.key, in_quotes(*job.data.group));
  }
  return with_the_rest(pick_groups(groups, request.fraction, key), from);
}

// Collective. Rows in `mask`, by class.
std::vector<int64_t> class_rows(Comm& comm, const Dataset& data, const RowMask& mask) {
  std::vector<int64_t> counts(data.schema.classes.size());
  for (size_t row = 0; row < mask.size() && !counts.empty(); ++row) {
    if (mask[row] != 0) ++counts[static_cast<size_t>(data.labels[row])];
  }
  comm.sum(std::span(counts));
  return counts;
}

}  // namespace

void hold_out_test_rows(Comm& comm, const Job& job, const Dataset& data, Folds& folds, Log& log) {
  SetAside sides = set_aside(comm, job, data, folds.train, {"data.test_size", job.data.test_size.value()});
  folds.test = std::move(sides.taken);
  folds.train = std::move(sides.left);
  folds.too_late = sides.too_late;
  folds.rows.test = count_selected(comm, folds.test);
  folds.rows.train -= folds.rows.test + folds.too_late;
  folds.rows.left_out += folds.too_late;
  if (folds.too_late > 0) {
    log.warn(fmt::format(
        "data.test_size leaves out {}, which are no earlier than the first test row but in groups of {} that "
        "start before it; leave out data.group if a group may be on both sides",
        count_text(folds.too_late, "row"), in_quotes(job.data.group.value())));
  }

  const std::vector<int64_t> tested = class_rows(comm, data, folds.test);
  const std::vector<int64_t> trained = class_rows(comm, data, folds.train);
  for (size_t label = 0; label < tested.size(); ++label) {
    if (tested[label] == 0 || trained[label] > 0) continue;
    log.warn(fmt::format("data.test_size holds out every row of class {}, so the model never sees it",
                         in_quotes(data.schema.classes[label])));
    break;
  }
}

SetAside carve_validation(Comm& comm, const Job& job, const Dataset& data, const RowMask& fitted,
                          double fraction) {
  SetAside sides =
      set_aside(comm, job, data, fitted, {"validation_fraction", fraction, Purpose::carved_rows});
  check_carved_rows(comm, job, data, sides);
  return sides;
}

}  // namespace coppice
