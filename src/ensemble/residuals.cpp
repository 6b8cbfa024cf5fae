#include "ensemble/residuals.h"

#include <array>

#include "comm/exact_sums.h"
#include "comm/select.h"

namespace coppice {

std::vector<float> Residuals::quantiles(double alpha, std::span<const float> leaf_of_row, int32_t leaves,
                                        const GradientRule& sampled) const {
  constexpr int weight_bits = 22;  // so 2^40 rows still fit a sum
  const float scale = rows.weights ? scale_for(largest_weight(comm, weights), weight_bits) : 1;
  const bool takes_all = sampled.sample_limit == GradientRule().sample_limit;
  std::vector<WeightedValue> values(rows.slab.rows + size_t{1});
  size_t count = 0;
  for_each_row(rows.slab, [&](int32_t row, int64_t global_row) {
    values[count] = {leaf_of_row.empty() ? 0 : static_cast<int32_t>(leaf_of_row[row]),
                     rows.labels[row] - (margins.empty() ? 0 : margins[row]) + 0.0F,
                     std::max<int64_t>(1, static_cast<int64_t>(weights[row] * scale))};
    count += static_cast<size_t>(weights[row] > 0) &
             static_cast<size_t>(takes_all || is_sampled(sampled, split_row(global_row)));
  });
  values.resize(count);
  return quantiles_of(comm, std::move(values), leaves, alpha);
}

// The sum rises with the shift, as the losses are convex. So it is bracketed, and then found by false
// position.
double Residuals::best_shift(ObjectiveId objective, LossShape shape, double first_guess) const {
  const auto sum_at = [&](double shift) {
    std::array<ExactSum, 1> sum;
    std::array<double, 1024> terms;
    visit_objective(objective, ObjectiveTable(), [&](auto row) {
      for (size_t first = 0; first < weights.size(); first += terms.size()) {
        const size_t size = std::min(terms.size(), weights.size() - first);
        for (size_t at = first; at < first + size; ++at) {
          const float margin = static_cast<float>(shift) + (margins.empty() ? 0 : margins[at]);
          terms[at - first] =
              gradient<decltype(row)>(0, row.predict(margin), rows.labels[at], weights[at], shape).g;
        }
        sum[0].add(std::span(terms).first(size));
      }
    });
    return sum_over_ranks(comm, sum)[0];
  };
  const bool is_unbounded = objectives()[static_cast<size_t>(objective)].link == LinkKind::identity;
  const double reach = is_unbounded ? 1e38 : 64;
  std::array<double, 2> near = {first_guess, sum_at(first_guess)};  // a shift and its sum
  std::array<double, 2> far = near;
  for (double step = std::max(0.25, is_unbounded ? std::abs(first_guess) / 16 : 0); far[1] * near[1] > 0;
       step *= 4) {
    if (step > reach) return far[0];  // the labels are all at one end of their range
    near = far;
    far[0] += near[1] > 0 ? -step : step;
    far[1] = sum_at(far[0]);
  }
  constexpr int most_steps = 60;
  for (int step = 0; step < most_steps && far[1] != 0 &&
                     std::abs(far[0] - near[0]) > 1e-6 * std::max(1.0, std::abs(far[0]));
       ++step) {
    const double secant = far[0] - far[1] * (far[0] - near[0]) / (far[1] - near[1]);
    const double shift = std::isfinite(secant) ? secant : (far[0] + near[0]) / 2;
    const double sum = sum_at(shift);
    near = sum * far[1] < 0 ? far : std::array{near[0], near[1] / 2};
    far = {shift, sum};
  }
  return far[0];
}

}  // namespace coppice
