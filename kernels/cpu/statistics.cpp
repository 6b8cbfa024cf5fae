#include "kernels/cpu/statistics.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/statistics.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

constexpr int32_t block_rows = 512;

// Neighbouring local rows whose global numbers share their high word.
struct Block {
  int64_t local_begin = 0;
  int32_t rows = 0;
  uint32_t high = 0;
  std::array<uint32_t, block_rows> lows;

  GlobalRow global(int32_t i) const { return {high, lows[i]}; }
};

// Takes as many rows from `begin` on as a block holds, across runs, which may be as short as one row. `run`
// is at or before that of `begin`, and moves on with the rows.
void gather_block(const RowRun*& run, int32_t begin, int32_t end, Block& block) {
  end = begin + std::min(end - begin, block_rows);
  int32_t row = begin;
  while (row < end) {
    while (row >= run->local_begin + run->rows) ++run;
    const GlobalRow first = split_row(run->global_begin + (row - run->local_begin));
    if (row > begin && first.high != block.high) break;
    block.high = first.high;
    const auto count = static_cast<uint32_t>(
        std::min<int64_t>(std::min(end, run->local_begin + run->rows) - row, (int64_t{1} << 32) - first.low));
    uint32_t* lows = &block.lows[row - begin];
    for (uint32_t i = 0; i < count; ++i) lows[i] = first.low + i;
    row += static_cast<int32_t>(count);
  }
  block.local_begin = begin;
  block.rows = row - begin;
}

struct Statistics {
  std::array<int32_t, block_rows> weights;
  std::array<int32_t, block_rows> values;
};

// predict_row, with the rows in the inner loops.
void softmax(const FitRows& fit, int64_t begin, int64_t rows) {
  const float* margins = fit.margins.data() + begin;
  float* predictions = fit.predictions.data() + begin;
  std::array<float, block_rows> highest;
  std::array<float, block_rows> total{};
  std::copy_n(margins, rows, highest.begin());
  for (int64_t k = 1; k < fit.outputs; ++k) {
    for (int64_t i = 0; i < rows; ++i) highest[i] = larger(highest[i], margins[k * fit.rows + i]);
  }
  for (int64_t k = 0; k < fit.outputs; ++k) {
    for (int64_t i = 0; i < rows; ++i) {
      const float odds = portable_exp(margins[k * fit.rows + i] - highest[i]);
      predictions[k * fit.rows + i] = odds;
      total[i] += odds;
    }
  }
  for (int64_t k = 0; k < fit.outputs; ++k) {
    for (int64_t i = 0; i < rows; ++i) predictions[k * fit.rows + i] /= total[i];
  }
}

template <class Row>
HWY_FLATTEN HWY_NOINLINE void block_gradient_max(FitRows& fit, const LossShape shape, int64_t begin,
                                                 int64_t rows, int32_t* largest) {
  if constexpr (Row::link == LinkKind::softmax) {
    softmax(fit, begin, rows);
  } else {
    for (int64_t output = 0; output < fit.outputs; ++output) {
      const float* margins = fit.margins.data() + output * fit.rows + begin;
      float* predictions = fit.predictions.data() + output * fit.rows + begin;
      for (int64_t i = 0; i < rows; ++i) predictions[i] = Row::predict(margins[i]);
    }
  }
  const float* labels = fit.labels.data() + begin;
  const float* weights = fit.weights.data() + begin;
  for (int output = 0; output < fit.outputs; ++output, largest += 2) {
    const float* predictions = fit.predictions.data() + output * fit.rows + begin;
    int32_t g = largest[0];
    int32_t h = largest[1];
    with_constant_kind<Row>(shape, [&](LossShape own) {
      for (int64_t i = 0; i < rows; ++i) {
        const Gradient pair = gradient<Row>(output, predictions[i], labels[i], weights[i], own);
        g = larger(g, magnitude_bits(pair.g));
        h = larger(h, magnitude_bits(pair.h));
      }
    });
    largest[0] = g;
    largest[1] = h;
  }
}

template <class Row>
HWY_FLATTEN HWY_NOINLINE void round_gradients(const FitRows& fit, const GradientRule rule,
                                              const Block& __restrict block, Statistics& __restrict out) {
  const float* predictions = fit.predictions.data() + rule.output * fit.rows + block.local_begin;
  const float* labels = fit.labels.data() + block.local_begin;
  const float* weights = fit.weights.data() + block.local_begin;
  with_constant_kind<Row>(rule.shape, [&](LossShape shape) {
    for (int32_t i = 0; i < block.rows; ++i) {
      const Gradient pair = gradient<Row>(rule.output, predictions[i], labels[i], weights[i], shape);
      const RowStatistic statistic = gradient_statistic(rule, pair, block.global(i));
      out.weights[i] = statistic.weight;
      out.values[i] = statistic.value;
    }
  });
  if (rule.sample_limit == GradientRule{}.sample_limit) return;
  for (int32_t i = 0; i < block.rows; ++i) {
    const int32_t kept = is_sampled(rule, block.global(i)) ? -1 : 0;
    out.weights[i] &= kept;
    out.values[i] &= kept;
  }
}

void round_gradients(const FitRows& fit, const GradientRule& rule, const Block& block, Statistics& out) {
  visit_objective(rule.objective, ObjectiveTable(),
                  [&](auto row) { round_gradients<decltype(row)>(fit, rule, block, out); });
}

void draw_rows(const FitRows& fit, const ForestRule rule, const PoissonSteps steps,
               const Block& __restrict block, Statistics& __restrict out) {
  const float* labels = fit.labels.data() + block.local_begin;
  const float* weights = fit.weights.data() + block.local_begin;
  int32_t highest = 0;
  for (int32_t i = 0; i < block.rows; ++i) {
    const uint32_t draw = row_draw(rule.sample_key, block.global(i));
    int32_t draws = 0;
    for (const uint32_t last : steps.last_draw) draws += draw > last ? 1 : 0;
    draws = weights[i] == steps.weight ? draws : PoissonSteps::count;
    out.weights[i] = weights[i] > 0 ? draws : 0;
    highest = larger(highest, out.weights[i]);
  }
  for (int32_t i = 0; highest == PoissonSteps::count && i < block.rows; ++i) {
    if (out.weights[i] < PoissonSteps::count) continue;
    out.weights[i] = forest_statistic(rule, labels[i], weights[i], block.global(i)).weight;
  }
  const auto centre = static_cast<float>(rule.centre);  // stands in for the labels of rows outside the fit
  for (int32_t i = 0; i < block.rows; ++i) {
    const float label = labels[i];
    const int32_t value = forest_value(rule, out.weights[i] > 0 ? label : centre);
    out.values[i] = out.weights[i] > 0 ? value : 0;
  }
}

}  // namespace

void gradient_max_for_target(FitRows& fit, const FitRound& round, int64_t begin, int64_t end,
                             int32_t* largest) {
  for (; begin < end; begin += block_rows) {
    const int64_t rows = std::min<int64_t>(block_rows, end - begin);
    visit_objective(round.objective, ObjectiveTable(), [&](auto row) {
      block_gradient_max<decltype(row)>(fit, round.shape, begin, rows, largest);
    });
  }
}

void fill_statistics_for_target(const RootStatistics& root, int32_t begin, int32_t end, RowStatistic* out) {
  const RowRun* run = &*(std::ranges::upper_bound(root.slab.runs, begin, {}, &RowRun::local_begin) - 1);
  Statistics statistics;
  for (Block block; begin < end; begin += block.rows) {
    gather_block(run, begin, end, block);
    if (const auto* rule = std::get_if<GradientRule>(&root.tree.rows)) {
      round_gradients(root.fit, *rule, block, statistics);
    } else {
      draw_rows(root.fit, std::get<ForestRule>(root.tree.rows), root.steps, block, statistics);
    }
    for (int32_t i = 0; i < block.rows; ++i) *out++ = {statistics.weights[i], statistics.values[i]};
  }
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(gradient_max_for_target);
HWY_EXPORT(fill_statistics_for_target);

void gradient_max(FitRows& fit, const FitRound& round, int64_t begin, int64_t end, int32_t* largest) {
  HWY_DYNAMIC_DISPATCH(gradient_max_for_target)(fit, round, begin, end, largest);
}

PoissonSteps::PoissonSteps(const ForestRule& rule, std::span<const float> weights) {
  const auto first = std::find_if(weights.begin(), weights.end(), [](float w) { return w > 0; });
  if (!rule.bootstrap || first == weights.end()) return;
  const double mean = *first * rule.weight_scale;
  if (mean <= 0 || mean > largest_poisson_piece || poisson_quantile(mean, 0) > 0) return;
  weight = *first;
  for (int32_t step = 0; step < count; ++step) {
    for (uint32_t bit = 1U << 31U; bit != 0; bit >>= 1U) {
      if (poisson_quantile(mean, last_draw[step] | bit) <= step) last_draw[step] |= bit;
    }
  }
}

RootStatistics::RootStatistics(const Slab& table, const FitRows& rows, const TreeSpec& spec)
    : slab(table), fit(rows), tree(spec) {
  if (const auto* rule = std::get_if<ForestRule>(&tree.rows)) steps = PoissonSteps(*rule, fit.weights);
}

void RootStatistics::fill(int32_t begin, int32_t end, RowStatistic* statistics) const {
  HWY_DYNAMIC_DISPATCH(fill_statistics_for_target)(*this, begin, end, statistics);
}

}  // namespace coppice
#endif
