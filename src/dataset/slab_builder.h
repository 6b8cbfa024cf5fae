// Chooses a slab's form, and fills it with coded rows that come in any order.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "bins/bin_plan.h"
#include "dataset/dataset.h"
#include "dataset/row_coder.h"

namespace coppice {

// A slab with its features and form but no rows. Its inputs are the same on all ranks, and so is it.
Slab lay_out_slab(const BinPlan& plan, std::span<const int64_t> has_missing, SlabForm form);
double slab_bytes_per_row(const Slab& layout, const BinPlan& plan);  // expected, if it is sparse

class SlabFiller {
 public:
  SlabFiller(Slab& slab, int threads);  // the slab has its layout and its number of rows

  void place(int32_t local_row, CodedRows rows);  // any thread may call it
  void finish();

 private:
  Slab& slab_;
  std::mutex mutex_;
  // By first row. Where sparse rows go is known only once all before them are there.
  std::map<int32_t, std::vector<uint8_t>> waiting_;
};

}  // namespace coppice
