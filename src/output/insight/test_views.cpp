#include "output/insight/test_views.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "comm/bytes.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

constexpr int most_curves = 8;
constexpr int most_confused = 26;
constexpr int thresholds = 4096;
constexpr double least_curve_step = 0.004;
constexpr int density_cells = 96;
constexpr int64_t block_rows = 16384;

struct Span {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value) {
    if (std::isfinite(value)) *this = {std::min(low, value), std::max(high, value)};
  }
  int cell_of(double value, int cells) const {
    const double share = high > low ? (value - low) / (high - low) : 0;
    return static_cast<int>(std::clamp(share * cells, 0.0, cells - 1.0));
  }
  double middle_of(int cell, int cells) const { return low + (cell + 0.5) / cells * (high - low); }
};

// Thresholds lie evenly in log odds, since the probabilities of a rare class crowd near zero.
constexpr Span log_odds{-20, 20};

class TestRows {
 public:
  TestRows(Comm& comm, int threads, const ScoredRows& rows) : comm_(comm), threads_(threads), rows_(rows) {
    // A power of two, so that whole weights stay exact; 2^40 rows of 22 bits still fit a sum.
    const Span weights =
        span_of([&](int64_t row, Span& span) { span.include(rows.weights.empty() ? 1 : rows.weights[row]); });
    if (weights.high > 0) weight_scale_ = std::ldexp(1.0, 21 - std::ilogb(weights.high));
  }

  std::vector<DensityCell> density() const {
    const auto predicted = [&](int64_t row) {
      return rows_.link.single(rows_.margins[rows_.link.main_output * rows_.selected.size() + row]);
    };
    const Span span = span_of([&](int64_t row, Span& both) {
      both.include(rows_.labels[row]);
      both.include(predicted(row));
    });
    const std::vector<int64_t> counts = sums(density_cells * density_cells, [&](int64_t row, Worker& worker) {
      const double value = predicted(row);
      if (!std::isfinite(value)) return;
      ++worker.sums[span.cell_of(rows_.labels[row], density_cells) * density_cells +
                    span.cell_of(value, density_cells)];
    });
    std::vector<DensityCell> cells;
    for (int cell = 0; cell < std::ssize(counts); ++cell) {
      if (counts[cell] == 0) continue;
      cells.push_back({span.middle_of(cell / density_cells, density_cells),
                       span.middle_of(cell % density_cells, density_cells), counts[cell]});
    }
    return cells;
  }

  // By falling weight.
  std::vector<int> ranked_classes() const {
    const std::vector<int64_t> weights = sums(
        rows_.link.classes, [&](int64_t row, Worker& worker) { worker.sums[label(row)] += weight(row); });
    std::vector<int> classes(weights.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::stable_sort(classes, std::greater(), [&](int k) { return weights[k]; });
    return classes;
  }

  Confusion confusion(std::vector<int> classes) const {
    const bool has_others = std::ssize(classes) > most_confused;
    if (has_others) classes.resize(most_confused - 1);
    std::ranges::sort(classes);
    std::vector<size_t> place(rows_.link.classes, classes.size());
    for (size_t i = 0; i < classes.size(); ++i) place[classes[i]] = i;
    if (has_others) classes.push_back(-1);
    const size_t side = classes.size();
    Confusion confusion{std::move(classes)};
    for (const int64_t sum : sums(static_cast<int64_t>(side * side), [&](int64_t row, Worker& worker) {
           const int predicted = rows_.link.predicted_class(probabilities(row, worker));
           worker.sums[place[label(row)] * side + place[predicted]] += weight(row);
         })) {
      confusion.weights.push_back(static_cast<double>(sum) / weight_scale_);
    }
    return confusion;
  }

  std::vector<ClassCurve> curves(const std::vector<int>& classes) const {
    const std::vector<int64_t> all =
        sums(std::ssize(classes) * thresholds * 2, [&](int64_t row, Worker& worker) {
          const double* const shares = probabilities(row, worker);
          for (size_t i = 0; i < classes.size(); ++i) {
            const double share = std::clamp(shares[classes[i]], 1e-12, 1 - 1e-12);
            if (std::isnan(share)) continue;
            const int cell = log_odds.cell_of(portable_log(share / (1 - share)), thresholds);
            worker.sums[(i * thresholds + cell) * 2 + (label(row) == classes[i] ? 1 : 0)] += weight(row);
          }
        });
    std::vector<ClassCurve> curves;
    for (size_t i = 0; i < classes.size(); ++i) {
      ClassCurve curve =
          curve_of(classes[i], std::span(all).subspan(i * thresholds * 2, size_t{thresholds} * 2));
      if (!curve.points.empty()) curves.push_back(std::move(curve));
    }
    return curves;
  }

 private:
  struct Worker {
    std::vector<int64_t> sums;
    std::vector<double> results;
  };

  int label(int64_t row) const { return static_cast<int>(rows_.labels[row]); }
  int64_t weight(int64_t row) const {
    return std::llround((rows_.weights.empty() ? 1 : rows_.weights[row]) * weight_scale_);
  }
  const double* probabilities(int64_t row, Worker& worker) const {
    rows_.link.apply(&rows_.margins[row], std::ssize(rows_.labels), worker.results.data());
    return worker.results.data();
  }

  template <class Include>
  Span span_of(const Include& include) const {
    Span own;
    for (int64_t row = 0; row < std::ssize(rows_.selected); ++row) {
      if (rows_.selected[row] != 0) include(row, own);
    }
    Span all;
    for (const Span span : all_gather_values(comm_, own)) {
      all.include(span.low);
      all.include(span.high);
    }
    return all;
  }

  template <class Add>
  std::vector<int64_t> sums(int64_t size, const Add& add) const {
    std::vector<Worker> workers(threads_,
                                {std::vector<int64_t>(size), std::vector<double>(rows_.link.columns())});
    parallel_blocks(threads_, std::ssize(rows_.selected), block_rows,
                    [&](int64_t begin, int64_t end, int worker) {
                      for (int64_t row = begin; row < end; ++row) {
                        if (rows_.selected[row] != 0) add(row, workers[worker]);
                      }
                    });
    std::vector<int64_t> total(size);
    for (const Worker& worker : workers)
      std::ranges::transform(total, worker.sums, total.begin(), std::plus());
    comm_.sum(total);
    return total;
  }

  // `cells` is [threshold][other classes, this one].
  static ClassCurve curve_of(int class_index, std::span<const int64_t> cells) {
    std::array<double, 2> totals{};
    for (size_t i = 0; i < cells.size(); ++i) totals.at(i % 2) += static_cast<double>(cells[i]);
    ClassCurve curve{class_index};
    if (totals[0] == 0 || totals[1] == 0) return curve;
    double negatives = 0;
    double positives = 0;
    for (size_t end = cells.size(); end > 0; end -= 2) {
      if (cells[end - 2] == 0 && cells[end - 1] == 0) continue;
      negatives += static_cast<double>(cells[end - 2]);
      positives += static_cast<double>(cells[end - 1]);
      const std::array point{negatives / totals[0], positives / totals[1],
                             positives / (positives + negatives),
                             sigmoid(log_odds.middle_of(static_cast<int>(end / 2) - 1, thresholds))};
      if (curve.points.empty()) curve.points.push_back({0, 0, point[2], 1});
      const std::array<double, 4>& last = curve.points.back();
      const double step = point[0] - last[0] + point[1] - last[1] + std::abs(point[2] - last[2]);
      if (step >= least_curve_step || negatives + positives >= totals[0] + totals[1])
        curve.points.push_back(point);
    }
    return curve;
  }

  Comm& comm_;
  int threads_;
  const ScoredRows& rows_;
  double weight_scale_ = 1;
};

}  // namespace

TestViews view_test_rows(Comm& comm, int threads, const ScoredRows& rows) {
  const TestRows test(comm, threads, rows);
  if (!has_classes(rows.link.task)) {
    return {.density = rows.link.task == Task::regression ? test.density() : std::vector<DensityCell>(),
            .chart = chart_for_objective(comm, threads, rows)};
  }
  std::vector<int> classes = test.ranked_classes();
  TestViews views{.confusion = test.confusion(classes)};
  classes.resize(std::min<size_t>(classes.size(), most_curves));
  if (rows.link.task == Task::binary) classes = {rows.link.positive_class};
  views.curves = test.curves(classes);
  return views;
}

}  // namespace coppice
