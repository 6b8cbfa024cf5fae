// The rules that apply to some fits only, and that a checkpoint's writer may not have had. A key names those
// that apply to its fit, so any other fit keeps its key, and no value that was found without them is reused.
#pragma once

#include <map>
#include <tuple>

#include "fit/binned_table.h"
#include "fit/fit_plan.h"

namespace coppice {

// The numbers enter keys, so they never change.
enum Revision : uint8_t {
  leaves_out_later_rows = 1,  // of groups that reach past the first test row, or the first that is watched
  bins_rare_values = 2,
  rescales_outliers = 4,
  follows_scorer = 8,  // it changes where the fit stops, and none of its trees
};

// Of the table's chosen search.
class FitRevisions {
 public:
  // Collective.
  FitRevisions(Comm& comm, const Job& job, const BinnedTable& table, std::span<const FitGroup> groups);

  // The sum of those that apply. `params` are of one of the groups, or of its refit.
  unsigned of(const Params& params, int fold) const;

 private:
  using Kind = std::tuple<double, bool, bool>;  // all that they depend on in the parameters, but for max_bin
  static Kind kind_of(const Params& params);

  void add_kind(Comm& comm, const Job& job, const BinnedTable& table, const Params& params, int folds);

  std::map<Kind, std::vector<uint8_t>> by_kind_;  // by fold, from all_rows on
  BinCounts rare_value_bins_;
};

}  // namespace coppice
