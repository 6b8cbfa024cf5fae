// Seeded random tables of bin codes, and the slabs that hold any share of them.
#pragma once

#include <vector>

#include "kernels/api/slab.h"

namespace coppice::fixtures {

struct TableShape {
  int32_t rows = 500;
  int32_t features = 6;
  int most_bins = 20;
  double usual_share = 0;  // of a feature's rows that have its usual code
  bool missing = true;     // in every third feature
  uint64_t seed = 1;
  bool categorical = false;  // every feature is, but for every third from feature 2 on
};

// Feature 1 is constant, and feature 4 is missing throughout if any is.
struct CodeTable {
  explicit CodeTable(const TableShape& shape);

  int code(int64_t row, int32_t feature) const { return codes[row * std::ssize(features) + feature]; }
  RowRun all_rows() const { return {0, 0, rows}; }

  // The runs' `local_begin` is filled in here.
  Slab slab(std::vector<RowRun> runs, bool sparse) const;

  // Short runs dealt out in turn. Of three or more ranks, rank 1 gets none.
  std::vector<RowRun> share(int rank, int ranks) const;

  int32_t rows;
  std::vector<FeatureBins> features;  // as in a dense slab
  std::vector<int16_t> usual_codes;
  std::vector<uint8_t> codes;
};

// The elements of `all` that belong to the slab's rows.
template <class T>
std::vector<T> local_part(const Slab& slab, const std::vector<T>& all) {
  std::vector<T> part;
  if (all.empty()) return part;
  for (const RowRun& run : slab.runs) {
    part.insert(part.end(), all.begin() + run.global_begin, all.begin() + run.global_begin + run.rows);
  }
  return part;
}

}  // namespace coppice::fixtures
