#include "search/binned_table.h"

#include "base/stopwatch.h"

namespace coppice {

BinnedTable::BinnedTable(Comm& comm, Device& device, const Job& job, int max_bin, int threads, Log& log)
    : max_bin_(max_bin),
      threshold_(job.threshold),
      data_(load_dataset(comm, job, max_bin, threads, log)),
      folds_(make_folds(comm, job, data_, log)),
      training_{data_.slab, data_.upper_edges, data_.schema, data_.labels} {
  if (job.data.weight) training_.weights = data_.weights;
  const Stopwatch preparing;
  device.prepare(data_.slab, threads);
  data_.bin_seconds += preparing.seconds();
  if (data_.schema.task == Task::binary && data_.schema.positive_class == 0) {
    flipped_labels_ = data_.labels;
    for (float& label : flipped_labels_) label = 1 - label;
    training_.labels = flipped_labels_;
  }
}

}  // namespace coppice
