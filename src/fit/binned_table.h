// A job's rows, binned for one max_bin and made ready for a device, with the labels and folds of one search.
#pragma once

#include <optional>

#include "ensemble/training_rows.h"
#include "folds/folds.h"
#include "statistics/statistic_rows.h"

namespace coppice {

class BinnedTable {
 public:
  // The device outlives it. `spare_bytes` may go to a copy of the rows of one value of data.for_each.
  BinnedTable(Dataset data, int max_bin, Device& device, int threads, int64_t spare_bytes);
  BinnedTable(const BinnedTable&) = delete;
  BinnedTable& operator=(const BinnedTable&) = delete;

  // Collective over a team, unless that search is chosen already. No fit may be running. Throws InputError if
  // its rows cannot be split.
  void prepare_search(Comm& team, const Job& job, size_t search, Log& log);

  int max_bin() const { return max_bin_; }
  std::optional<size_t> search() const { return search_; }
  // All rows until a search is chosen. Then it may have only those of the search's value of data.for_each.
  const Dataset& data() const { return data_; }

  // These need a chosen search.

  const Folds& folds() const { return folds_; }
  const TrainingRows& training() const { return training_; }

  StatisticColumns statistic_columns(StatisticsLevel level) const {
    return {data_.schema, folds_.rows.train, level};
  }
  bool has_statistics(const Params& params) const {
    return params.category_statistics != StatisticsLevel::none && !index_.empty();
  }
  // Collective. For a fit that has statistics, made ready for the device.
  std::unique_ptr<StatisticRows> with_statistics(Comm& comm, int threads, const Job& job,
                                                 const Params& params,
                                                 std::span<const uint8_t> trained) const;

  ScoredRows scored(Link link, std::span<const float> margins, std::span<const uint8_t> selected,
                    const Params& own) const {
    link.threshold = threshold_;
    return {link,          margins,          link.task == Task::survival ? training_.labels : data_.labels,
            data_.weights, selected,         stated_,
            &own,          training_.queries};
  }

 private:
  void choose_rows(size_t search);

  int max_bin_;
  Device& device_;
  int threads_;
  int64_t spare_bytes_;
  Dataset data_;
  std::vector<std::vector<int32_t>> rows_by_subset_;
  std::optional<Dataset> all_rows_;  // while `data_` has a cut of them
  bool are_all_prepared_ = false;
  std::optional<size_t> search_;
  double threshold_ = 0;
  Folds folds_;
  const Params* stated_ = nullptr;
  std::vector<float> changed_labels_;  // where those of TrainingRows differ from the dataset's
  std::optional<QueryExchange> queries_;
  std::vector<IndexedColumn> index_;
  TrainingRows training_;
};

}  // namespace coppice
