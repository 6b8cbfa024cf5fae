#include "metrics/ranking.h"

#include <atomic>
#include <cmath>

#include "metrics/row_blocks.h"

namespace coppice {
namespace {

// A softmax costs as much for one class as for all. So a pass ranks enough classes that there are at most
// this many passes, at 12 bytes per row for each.
constexpr int max_passes = 8;

// The selected rows, once for each of `count` result columns from `first` on.
std::vector<std::vector<RankedRow>> rank_by_columns(int threads, const ScoredRows& rows, int first,
                                                    int count) {
  const auto columns = static_cast<size_t>(rows.link.columns());
  const bool regression = !has_classes(rows.link.task);
  std::vector<std::vector<RankedRow>> ranked(count);
  const int64_t selected = count_selected(rows.selected);
  for (std::vector<RankedRow>& list : ranked) list.resize(selected);

  std::atomic<size_t> filled = 0;
  for_each_block(threads, rows, [&](const ScoredBlock& block, int) {
    const size_t begin = filled.fetch_add(block.size());
    for (int column = first; column < first + count; ++column) {
      const std::span list = std::span(ranked[column - first]).subspan(begin);
      const float positive_label = regression ? 1 : static_cast<float>(column);
      for (size_t i = 0; i < block.size(); ++i) {
        const double result = block.results[i * columns + column];
        const float label = block.labels[i];
        const bool undefined = std::isnan(result) || (regression && label * (label - 1) != 0);
        list[i] = {result, label == positive_label, undefined ? std::nanf("") : block.weights[i]};
      }
    }
  });
  return ranked;
}

}  // namespace

CurveAreas ranking_areas(Comm& comm, int threads, const ScoredRows& rows, Interpolation interpolation) {
  const Link& link = rows.link;
  if (link.task != Task::multiclass) {
    const int column = link.task == Task::binary ? link.positive_class : 0;
    return curve_areas(comm, threads, std::move(rank_by_columns(threads, rows, column, 1).front()),
                       interpolation);
  }
  CurveAreas sum{0, 0, 0};
  const int per_pass = divide_up(link.classes, max_passes);
  for (int first = 0; first < link.classes; first += per_pass) {
    for (auto& ranked : rank_by_columns(threads, rows, first, std::min(per_pass, link.classes - first))) {
      const CurveAreas areas = curve_areas(comm, threads, std::move(ranked), interpolation);
      sum.roc += areas.roc;
      sum.average_precision += areas.average_precision;
      sum.interpolated_precision += areas.interpolated_precision;
    }
  }
  return {sum.roc / link.classes, sum.average_precision / link.classes,
          sum.interpolated_precision / link.classes};
}

}  // namespace coppice
