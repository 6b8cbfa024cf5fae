// XGBoost's metrics. They run on every round, so a row's loss comes straight from its float32 margins, in
// vectors; weighing and summing the losses is exact.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "comm/exact_sums.h"
#include "kernels/api/parallel.h"
#include "kernels/api/row_loss.h"
#include "metrics/order_scores.h"
#include "metrics/ranking.h"
#include "metrics/row_blocks.h"
#include "metrics/scores.h"
#include "metrics/summed_losses.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "metrics/evaluate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

// A loss is built in several short loops: the processor overlaps their turns far better than a long loop's.
using Floats = std::array<float, max_block_rows>;

// Consecutive rows, selected or not.
struct Rows {
  const float* margins;  // the outputs lie `stride` apart
  const float* labels;
  size_t size;
  size_t stride;
  int outputs;
  float positive_label;
  const ScoredRows* all;
};

HWY_INLINE void logistic_losses(const Rows& rows, float* HWY_RESTRICT losses) {
  for (size_t i = 0; i < rows.size; ++i) losses[i] = portable_exp(-std::abs(rows.margins[i]));
  for (size_t i = 0; i < rows.size; ++i)
    losses[i] = logistic_loss(rows.margins[i], rows.labels[i] == rows.positive_label, losses[i]);
}

// Each row's highest margin, or NaN if it has one, and the first class with that margin.
HWY_INLINE void find_highest(const Rows& rows, float* HWY_RESTRICT highest, float* HWY_RESTRICT classes) {
  std::copy_n(rows.margins, rows.size, highest);
  std::fill_n(classes, rows.size, 0.0F);
  for (int k = 1; k < rows.outputs; ++k) {
    const float* margins = rows.margins + k * rows.stride;
    for (size_t i = 0; i < rows.size; ++i) {
      classes[i] = margins[i] > highest[i] ? static_cast<float>(k) : classes[i];
      highest[i] = std::isnan(margins[i]) ? margins[i] : larger(highest[i], margins[i]);
    }
  }
}

HWY_INLINE void softmax_losses(const Rows& rows, float* HWY_RESTRICT losses) {
  Floats highest;
  Floats totals;
  find_highest(rows, highest.data(), losses);
  std::fill_n(totals.begin(), rows.size, 0.0F);
  for (int k = 0; k < rows.outputs; ++k) {
    const float* margins = rows.margins + k * rows.stride;
    for (size_t i = 0; i < rows.size; ++i) totals[i] += portable_exp(margins[i] - highest[i]);
    for (size_t i = 0; i < rows.size; ++i) {
      const float gap = highest[i] - margins[i];
      const float so_far = losses[i];
      losses[i] = rows.labels[i] == static_cast<float>(k) ? gap : so_far;
    }
  }
  for (size_t i = 0; i < rows.size; ++i) losses[i] = softmax_loss(losses[i], totals[i]);
}

HWY_INLINE void binary_errors(const Rows& rows, float* HWY_RESTRICT losses) {
  for (size_t i = 0; i < rows.size; ++i)
    losses[i] = binary_error(rows.margins[i], rows.labels[i] == rows.positive_label);
}

HWY_INLINE void multiclass_errors(const Rows& rows, float* HWY_RESTRICT losses) {
  Floats highest;
  find_highest(rows, highest.data(), losses);
  for (size_t i = 0; i < rows.size; ++i) {
    const float wrong = losses[i] == rows.labels[i] ? 0.0F : 1.0F;
    losses[i] = std::isnan(highest[i]) ? highest[i] : wrong;
  }
}

// Of the rows' predictions. Several quantiles are taken as they are, in or out of order.
HWY_FLATTEN void amount_losses(EvalMetric metric, const Rows& rows, float* HWY_RESTRICT losses) {
  const Link& link = rows.all->link;
  const Params* params = rows.all->own;
  const float* margins = rows.margins + link.main_output * rows.stride;
  const LinkKind link_kind = objective_of(link.task, link.objective).link;
  Floats linked;
  for (size_t i = 0; link_kind == LinkKind::log && i < rows.size; ++i)
    linked[i] = LogLink::predict(margins[i]);
  for (size_t i = 0; link_kind == LinkKind::logit && i < rows.size; ++i)
    linked[i] = LogitLink::predict(margins[i]);
  const float* predictions = link_kind == LinkKind::identity ? margins : linked.data();
  const auto fill = [&](auto loss) {
    for (size_t i = 0; i < rows.size; ++i) losses[i] = loss(rows.labels[i], predictions[i]);
  };
  switch (kind_of(metric)) {
    case EvalMetric::mape:
      return fill([](float label, float mean) { return relative_loss(label, mean); });
    case EvalMetric::poisson_nloglik:
      return fill([](float label, float mean) { return poisson_loss(label, mean); });
    case EvalMetric::gamma_deviance:
      return fill([](float label, float mean) { return gamma_loss(label, mean); });
    case EvalMetric::tweedie_nloglik:  // two loops, so that neither has a branch
      if (const auto power = static_cast<float>(cutoff_of(metric).number); power > 1)
        return fill([power](float label, float mean) { return tweedie_loss(label, mean, power); });
      return fill([](float label, float mean) { return tweedie_loss(label, mean, 1); });
    case EvalMetric::mphe:
      return fill([slope = static_cast<float>(params->huber_slope)](float label, float mean) {
        return pseudo_huber_loss(label, mean, slope);
      });
    case EvalMetric::aft_nloglik:
      return with_constant_kind<SurvivalTime>(
          {static_cast<float>(params->aft_loss_distribution_scale),
           static_cast<int32_t>(params->aft_loss_distribution)},
          [&](LossShape noise) {
            fill([noise](float label, float time) { return survival_loss(label, time, noise); });
          });
    case EvalMetric::quantile:
      std::fill_n(losses, rows.size, 0.0F);
      for (int k = 0; k < rows.outputs; ++k) {
        const float* own = rows.outputs == 1 ? predictions : rows.margins + k * rows.stride;
        const auto alpha = static_cast<float>(params->quantile_alpha[k]);
        for (size_t i = 0; i < rows.size; ++i)
          losses[i] += pinball_loss(rows.labels[i], own[i], alpha) / static_cast<float>(rows.outputs);
      }
      return;
    default:
      return fill([](float label, float mean) { return std::abs(label - mean); });
  }
}

// For rmse, before squaring, which could overflow a float.
HWY_INLINE void find_losses(EvalMetric metric, const Rows& rows, float* HWY_RESTRICT losses) {
  switch (metric) {
    case EvalMetric::logloss:
      return logistic_losses(rows, losses);
    case EvalMetric::mlogloss:
      return softmax_losses(rows, losses);
    case EvalMetric::error:
      return binary_errors(rows, losses);
    case EvalMetric::merror:
      return multiclass_errors(rows, losses);
    default:
      return amount_losses(metric, rows, losses);
  }
}

// An unselected row gives zero, whatever it holds.
HWY_INLINE float if_selected(float value, uint8_t selected) {
  return bits_as<float>(bits_as<uint32_t>(value) & (0U - selected));
}

HWY_INLINE void widen_selected(const float* values, const uint8_t* selected, size_t size,
                               double* HWY_RESTRICT wide) {
  for (size_t i = 0; i < size; ++i) wide[i] = if_selected(values[i], selected[i]);
}

// A quicker way for losses below 64.
HWY_INLINE double sum_small_losses(const float* losses, const uint8_t* selected, size_t size) {
  static_assert(max_block_rows <= 1024);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < size; ++i) sum += if_selected(coarse_loss(losses[i]), selected[i]);
  return sum;
}

void add_weights(const float* weights, const uint8_t* selected, size_t size, double* wide, ExactSum* sum) {
  widen_selected(weights, selected, size, wide);
  sum->add({wide, size});
}

// Adds the weighted losses of `size` rows from `begin` on. `weights` are theirs, or null for all one.
void add_losses(EvalMetric metric, const ScoredRows* all, size_t begin, size_t size, const double* weights,
                ExactSum* sum) {
  const Rows rows{.margins = &all->margins[begin],
                  .labels = &all->labels[begin],
                  .size = size,
                  .stride = all->selected.size(),
                  .outputs = all->link.outputs(),
                  .positive_label = static_cast<float>(all->link.positive_class),
                  .all = all};
  Floats losses;
  find_losses(metric, rows, losses.data());
  if (weights == nullptr && has_classes(all->link.task)) {
    sum->add(sum_small_losses(losses.data(), &all->selected[begin], size));
    return;
  }
  std::array<double, max_block_rows> terms;
  widen_selected(losses.data(), &all->selected[begin], size, terms.data());
  if (metric == EvalMetric::rmse) {
    for (size_t i = 0; i < size; ++i) terms[i] *= terms[i];
  }
  if (weights != nullptr) {  // a row without weight adds nothing, even if its loss is infinite
    for (size_t i = 0; i < size; ++i) {
      const double weighted = terms[i] * weights[i];
      terms[i] = weights[i] > 0 ? weighted : 0;
    }
  }
  sum->add(std::span(terms).first(size));
}

}  // namespace
}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {
namespace {

HWY_EXPORT(add_weights);
HWY_EXPORT(add_losses);

constexpr int64_t rows_per_task = int64_t{16} * max_block_rows;

// `sums` has one place for each metric, and a last for the weights.
void add_block(const ScoredRows& rows, std::span<const EvalMetric> metrics, size_t begin, size_t size,
               std::span<ExactSum> sums) {
  const int64_t selected = count_selected(rows.selected.subspan(begin, size));
  if (selected == 0) return;
  std::array<double, max_block_rows> buffer;
  double* weights = rows.weights.empty() ? nullptr : buffer.data();
  if (weights == nullptr) {
    sums.back().add(static_cast<double>(selected));
  } else {
    HWY_DYNAMIC_DISPATCH(add_weights)(&rows.weights[begin], &rows.selected[begin], size, weights,
                                      &sums.back());
  }
  for (size_t m = 0; m < metrics.size(); ++m) {
    if (is_sum_over_rows(metrics[m]))
      HWY_DYNAMIC_DISPATCH(add_losses)(metrics[m], &rows, begin, size, weights, &sums[m]);
  }
}

// Collective. The places of ranking metrics mean nothing.
std::vector<double> loss_metrics(Comm& comm, int threads, const ScoredRows& rows,
                                 std::span<const EvalMetric> metrics) {
  std::vector sums(threads, std::vector<ExactSum>(metrics.size() + 1));
  parallel_blocks(threads, std::ssize(rows.selected), rows_per_task,
                  [&](size_t begin, size_t end, int worker) {
                    for (; begin < end; begin += max_block_rows) {
                      add_block(rows, metrics, begin, std::min(max_block_rows, end - begin), sums[worker]);
                    }
                  });
  std::vector<ExactSum> all = merged(sums);
  return metrics_from_sums(comm, all, metrics);
}

}  // namespace

std::vector<double> evaluate(Comm& comm, int threads, const ScoredRows& rows,
                             std::span<const EvalMetric> metrics) {
  for (const EvalMetric metric : metrics) {
    if (rows.link.type != ModelType::boosting || !tasks_of(metric).has(rows.link.task)) {
      throw std::logic_error(fmt::format("{} does not evaluate {} for a {} task", name_of(metric),
                                         name_of(rows.link.type), name_of(rows.link.task)));
    }
  }
  const auto ranking =
      std::ranges::count_if(metrics, [](EvalMetric metric) { return is_curve_area(metric); });
  const bool interpolated = std::ranges::count(metrics, EvalMetric::aucpr) > 0;
  const CurveAreas areas =
      ranking > 0
          ? ranking_areas(comm, threads, rows, interpolated ? Interpolation::with : Interpolation::without)
          : CurveAreas{};
  std::vector<double> values = std::ranges::none_of(metrics, is_sum_over_rows)
                                   ? std::vector<double>(metrics.size())
                                   : loss_metrics(comm, threads, rows, metrics);
  for (size_t m = 0; m < metrics.size(); ++m) {
    if (metrics[m] == EvalMetric::auc) values[m] = areas.roc;
    if (metrics[m] == EvalMetric::aucpr) values[m] = areas.interpolated_precision;
    if (kind_of(metrics[m]) == EvalMetric::ndcg)
      values[m] = mean_ndcg(comm, threads, rows, cutoff_of(metrics[m]).rows_of(0));
  }
  return values;
}

}  // namespace coppice
#endif
