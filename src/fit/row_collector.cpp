#include "fit/row_collector.h"

#include <algorithm>

#include "base/serialize.h"
#include "ensemble/training_rows.h"

namespace coppice {

void RowCollector::add(const ScoredRows& rows, int fold) {
  links_.at(fold) = rows.link;
  FoldRows& own = folds_[fold];
  for_each_row(data_.slab, [&](int32_t row, int64_t global_row) {
    if (rows.selected[row] == 0) return;
    rows_.push_back({global_row, fold, static_cast<int32_t>(own.local_rows.size())});
    own.local_rows.push_back(row);
  });
  own.margins.reserve(own.local_rows.size() * rows.link.outputs());
  for (int64_t output = 0; output < rows.link.outputs(); ++output) {
    for (const int32_t row : own.local_rows)
      own.margins.push_back(rows.margins[output * data_.slab.rows + row]);
  }
}

PredictedRows RowCollector::take(bool with_folds) {
  std::ranges::sort(rows_, {}, [](const Row& row) { return std::pair(row.global_row, row.fold); });
  PredictedRows predicted{
      .links = std::move(links_), .kept = data_.kept, .kept_measures = data_.kept_measures};
  for (const Row& row : rows_) {
    predicted.global_rows.push_back(row.global_row);
    predicted.local_rows.push_back(folds_[row.fold].local_rows[row.place]);
    predicted.labels.push_back(data_.labels[predicted.local_rows.back()]);
    if (with_folds) predicted.folds.push_back(row.fold);
  }
  const size_t outputs = predicted.links.front().outputs();
  predicted.margins.reserve(rows_.size() * outputs);
  for (size_t output = 0; output < outputs; ++output) {
    for (const Row& row : rows_) {
      const FoldRows& fold = folds_[row.fold];
      predicted.margins.push_back(fold.margins[output * fold.local_rows.size() + row.place]);
    }
  }
  return predicted;
}

PredictedRows gather_rows(Comm& comm, const PredictedRows& own) {
  std::vector<Bytes> by_destination(comm.size());
  by_destination[0] = pack(own.global_rows, own.labels, own.margins, own.folds);
  std::vector<PredictedRows> parts;
  std::vector<std::tuple<int64_t, size_t, size_t>> order;  // the global row, its part, and its place there
  for (const Bytes& bytes : comm.all_to_all(std::move(by_destination))) {
    if (bytes.empty()) continue;
    PredictedRows& part = parts.emplace_back();
    ByteReader{bytes}(part.global_rows, part.labels, part.margins, part.folds);
    for (size_t place = 0; place < part.global_rows.size(); ++place)
      order.emplace_back(part.global_rows[place], parts.size() - 1, place);
  }
  std::ranges::sort(order);
  const size_t outputs = own.links.empty() ? 0 : own.links[0].outputs();
  PredictedRows all{.margins = std::vector<float>(outputs * order.size()), .links = own.links};
  for (const auto& [global_row, index, place] : order) {
    const PredictedRows& part = parts[index];
    for (size_t output = 0; output < outputs; ++output)
      all.margins[output * order.size() + all.labels.size()] =
          part.margins[output * part.labels.size() + place];
    all.global_rows.push_back(global_row);
    all.labels.push_back(part.labels[place]);
    if (!part.folds.empty()) all.folds.push_back(part.folds[place]);
  }
  return all;
}

}  // namespace coppice
