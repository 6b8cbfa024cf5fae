// Which rows are held out for the test, and which fold each of the others is in.
#pragma once

#include <vector>

#include "data/dataset.h"
#include "score/scores.h"

namespace coppice {

struct RowCounts {
  int64_t train = 0;  // without the test rows
  int64_t test = 0;
  int64_t validation = 0;
  int64_t left_out = 0;  // for want of a label
};

// Rows without a label are in no mask.
struct Folds {
  int count = 0;  // of all repeats; zero without a search
  RowMask train;
  RowMask test;  // data.test, or the rows of data.test_size
  RowMask validation;
  std::vector<int32_t> fold_of_row;  // -1 outside `train`; empty without a search
  RowCounts rows;                    // over all ranks

  RowMask held_out(int fold) const;
  RowMask fitted(int fold) const;
};

// Collective. The rows, among `fitted`, that early stopping watches when there is no data.validation: about
// `fraction` of them, stratified, in whole groups, or the latest with time folds. They depend on those rows
// and the seed alone. Throws InputError on all ranks if either side would be empty, or lack a class.
RowMask carve_validation(Comm& comm, const Job& job, const Dataset& data, const RowMask& fitted,
                         double fraction);

// Collective. Throws InputError on all ranks if the rows cannot be split as the job asks, or if a side of a
// fold lacks weight or a class that a scorer needs.
Folds make_folds(Comm& comm, const Job& job, const Dataset& data, Log& log);

}  // namespace coppice
