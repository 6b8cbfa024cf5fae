// Which rows are held out for the test, and which fold each of the others is in.
#pragma once

#include <functional>
#include <vector>

#include "dataset/dataset.h"
#include "metrics/scores.h"

namespace coppice {

struct RowCounts {
  int64_t train = 0;  // without the test rows
  int64_t test = 0;
  int64_t validation = 0;
  int64_t left_out = 0;  // for want of a label, or for being later than the first test row
};

using FoldNumbers = std::vector<int32_t>;  // by local row: the fold that holds it out, or -1

// Rows without a label are in no mask. It does not refer to the dataset, and any thread may ask for a mask.
struct Folds {
  int count = 0;  // of all repeats; zero without a search
  RowMask train;
  RowMask test;  // data.test, or the rows of data.test_size
  RowMask validation;
  FoldNumbers fold_of_row;  // in the first repeat; empty without a search
  RowCounts rows;           // over all ranks

  int64_t too_late = 0;  // of the rows that are left out

  int repeats = 1;  // each has count / repeats consecutive folds
  // Works out the numbers of a later repeat, which are not kept. They count from the repeat's first fold.
  std::function<FoldNumbers(int repeat)> deal;
  // Time folds: the first fold that fits the row, as do all later ones. Empty for other kinds.
  std::vector<int32_t> first_fitted;
  std::vector<int32_t> end_fitted;  // under max_train_size: the first later fold that no longer does

  FoldNumbers numbers_in(int repeat) const { return repeat == 0 ? fold_of_row : deal(repeat); }
  RowMask held_out(int fold) const;
  RowMask fitted(int fold) const;
};

// A fraction of some rows, and those that are left to fit. With groups and time, a row of an earlier group
// that is no earlier than the rows that are taken is in neither.
struct SetAside {
  RowMask taken;
  RowMask left;
  int64_t too_late = 0;  // over all ranks
};

// Collective. The rows, among `fitted`, that early stopping watches when there is no data.validation: about
// `fraction` of them, stratified, in whole groups, or the latest with time folds. They depend on those rows
// and the seed alone. Throws InputError on all ranks if a side would be empty, or lack a class that it needs.
SetAside carve_validation(Comm& comm, const Job& job, const Dataset& data, const RowMask& fitted,
                          double fraction);

// Collective. Throws InputError on all ranks if the rows cannot be split as the job asks, or if a side of a
// fold lacks weight or a class that a scorer needs.
Folds make_folds(Comm& comm, const Job& job, const Dataset& data, Log& log);

}  // namespace coppice
