#include "fit/binned_table.h"

#include "base/stopwatch.h"
#include "fit/row_cut.h"

namespace coppice {

BinnedTable::BinnedTable(Dataset data, int max_bin, Device& device, int threads, int64_t spare_bytes)
    : max_bin_(max_bin),
      device_(device),
      threads_(threads),
      spare_bytes_(spare_bytes),
      data_(std::move(data)),
      rows_by_subset_(rows_by_subset(data_.searches)),
      training_{data_.slab, data_.upper_edges, data_.schema} {
  if (!rows_by_subset_.empty()) return;
  const Stopwatch preparing;
  device.prepare(data_.slab, threads);
  data_.bin_seconds += preparing.seconds();
}

// A value with most of a rank's rows, or too many to copy, is a mask over them all. That changes no result
// and no message between ranks, so each decides for itself.
void BinnedTable::choose_rows(size_t search) {
  if (all_rows_) swap_rows(data_, *all_rows_);
  all_rows_.reset();
  const std::vector<int32_t>& rows = rows_by_subset_[search % rows_by_subset_.size()];
  const bool cuts = 2 * std::ssize(rows) <= data_.slab.rows && bytes_of_cut(data_, rows) <= spare_bytes_;
  if (cuts) {
    data_.slab.columns.reset();
    swap_rows(data_, all_rows_.emplace(cut_of(data_, rows, search / rows_by_subset_.size())));
  }
  if (cuts || !are_all_prepared_) device_.prepare(data_.slab, threads_);
  are_all_prepared_ = !cuts;
}

void BinnedTable::prepare_search(Comm& team, const Job& job, size_t search, Log& log) {
  if (search_ == search) return;
  search_.reset();
  folds_ = {};  // so that two are never held at once
  if (!rows_by_subset_.empty()) choose_rows(search);
  data_.prepare_search(search);
  folds_ = make_folds(team, job, data_, log);
  threshold_ = job.threshold;
  training_.labels = data_.labels;
  if (job.data.weight) training_.weights = data_.weights;
  if (data_.schema.task == Task::binary && data_.schema.positive_class == 0) {
    changed_labels_ = data_.labels;
    for (float& label : changed_labels_) label = 1 - label;
    training_.labels = changed_labels_;
  }
  if (data_.schema.task == Task::survival) {
    changed_labels_ = data_.labels;
    for (size_t row = 0; row < changed_labels_.size(); ++row)
      changed_labels_[row] *= column_of<Role::event>(data_.roles)[row] > 0 ? 1 : -1;
    training_.labels = changed_labels_;
  }
  if (data_.schema.task == Task::ranking)
    training_.queries =
        &queries_.emplace(team, data_.slab, column_of<Role::query>(data_.roles), data_.labels, data_.weights);
  training_.offsets =
      job.data.exposure ? column_of<Role::exposure>(data_.roles) : column_of<Role::offset>(data_.roles);
  training_.start = job.start.get();
  training_.start_margins = data_.start_margins;
  stated_ = &job.stated_params();
  index_ = {};
  index_ = index_categories(team, threads_, data_, folds_.train, statistic_columns(job.task_hint.statistics));
  search_ = search;
}

std::unique_ptr<StatisticRows> BinnedTable::with_statistics(Comm& comm, int threads, const Job& job,
                                                            const Params& params,
                                                            std::span<const uint8_t> trained) const {
  auto rows = std::make_unique<StatisticRows>(
      comm, threads, StatisticInputs{job, data_, training_, folds_.train, index_},
      statistic_columns(params.category_statistics), trained, params.random_state);
  device_.prepare(rows->slab, threads);
  return rows;
}

}  // namespace coppice
