#include "search/row_collector.h"

#include <algorithm>

#include "ensemble/training_rows.h"

namespace coppice {
namespace {

void append_cell(Cells& to, const Cells& from, size_t row) {
  if (!from.integers.empty()) to.integers.push_back(from.integers[row]);
  if (!from.reals.empty()) to.reals.push_back(from.reals[row]);
  if (!from.texts.empty()) to.texts.push_back(from.texts[row]);
  if (!from.absent.empty()) to.absent.push_back(from.absent[row]);
}

}  // namespace

void RowCollector::add(const ScoredRows& rows, int fold) {
  links_.at(fold) = rows.link;
  for_each_row(data_.slab, [&](int32_t row, int64_t global_row) {
    if (rows.selected[row] == 0) return;
    rows_.push_back({global_row, fold, row, margins_.size()});
    for (int64_t output = 0; output < rows.link.outputs(); ++output)
      margins_.push_back(rows.margins[output * data_.slab.rows + row]);
  });
}

PredictedRows RowCollector::take(bool with_folds) {
  std::ranges::sort(rows_, {}, [](const Row& row) { return std::pair(row.global_row, row.fold); });
  PredictedRows predicted{.links = std::move(links_)};
  for (const Row& row : rows_) {
    predicted.global_rows.push_back(row.global_row);
    predicted.labels.push_back(data_.labels[row.local_row]);
    if (with_folds) predicted.folds.push_back(row.fold);
  }
  predicted.margins.reserve(margins_.size());
  for (int output = 0; output < predicted.links.front().outputs(); ++output) {
    for (const Row& row : rows_) predicted.margins.push_back(margins_[row.first_margin + output]);
  }
  predicted.kept_measures = data_.kept_measures;
  for (const Cells& column : data_.kept) {
    Cells& cells = predicted.kept.emplace_back(Cells{.kind = column.kind});
    for (const Row& row : rows_) append_cell(cells, column, row.local_row);
  }
  return predicted;
}

}  // namespace coppice
