#include "search/binned_table.h"

#include "base/stopwatch.h"

namespace coppice {

BinnedTable::BinnedTable(Dataset data, int max_bin, Device& device, int threads)
    : max_bin_(max_bin), data_(std::move(data)), training_{data_.slab, data_.upper_edges, data_.schema} {
  const Stopwatch preparing;
  device.prepare(data_.slab, threads);
  data_.bin_seconds += preparing.seconds();
}

void BinnedTable::choose_search(Comm& team, const Job& job, size_t search, Log& log) {
  if (search_ == search) return;
  search_.reset();
  data_.choose_search(search);
  folds_ = {};  // so that two are never held at once
  folds_ = make_folds(team, job, data_, log);
  threshold_ = job.threshold;
  training_.labels = data_.labels;
  if (job.data.weight) training_.weights = data_.weights;
  if (data_.schema.task == Task::binary && data_.schema.positive_class == 0) {
    flipped_labels_ = data_.labels;
    for (float& label : flipped_labels_) label = 1 - label;
    training_.labels = flipped_labels_;
  }
  search_ = search;
}

}  // namespace coppice
