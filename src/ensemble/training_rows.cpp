#include "ensemble/training_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "comm/exact_sums.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Adds term(row) for each row, a block at a time because that is much the faster way.
template <class Term>
void add_rows(ExactSum& sum, size_t rows, const Term& term) {
  std::array<double, 1024> block{};
  for (size_t begin = 0; begin < rows; begin += block.size()) {
    const size_t count = std::min(block.size(), rows - begin);
    for (size_t i = 0; i < count; ++i) block[i] = term(begin + i);
    sum.add(std::span(block).first(count));
  }
}

// Non-negative doubles order as their bits do.
double largest_over_ranks(Comm& comm, double value) {
  return bits_as<double>(comm.max(bits_as<int64_t>(value)));
}

}  // namespace

std::vector<float> weights_within(const TrainingRows& rows, std::span<const uint8_t> trained) {
  std::vector<float> weights(trained.begin(), trained.end());
  if (rows.weights) std::ranges::transform(weights, *rows.weights, weights.begin(), std::multiplies());
  return weights;
}

std::vector<double> weight_by_class(Comm& comm, std::span<const float> labels, std::span<const float> weights,
                                    int classes) {
  std::vector<ExactSum> sums(classes);
  if (classes == 2) {
    for (const int label : {0, 1}) {
      add_rows(sums[label], weights.size(), [&](size_t row) {
        const float weight = weights[row];
        return labels[row] == static_cast<float>(label) ? weight : 0.0F;
      });
    }
  } else {
    for (size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] > 0) sums[static_cast<size_t>(labels[row])].add(weights[row]);
    }
  }
  return sum_over_ranks(comm, sums);
}

WeightedMean weighted_mean(Comm& comm, std::span<const float> labels, std::span<const float> weights,
                           int threads) {
  std::vector by_thread(threads, std::vector<ExactSum>(2));
  parallel_blocks(threads, std::ssize(weights), 1 << 16, [&](size_t begin, size_t end, int worker) {
    const float* const label = &labels[begin];
    const float* const weight = &weights[begin];
    add_rows(by_thread[worker][0], end - begin, [&](size_t i) { return weight[i]; });
    add_rows(by_thread[worker][1], end - begin,
             [&](size_t i) { return weight[i] > 0 ? double{weight[i]} * label[i] : 0; });
  });
  std::vector<ExactSum> sums = merged(by_thread);
  const std::vector<double> totals = sum_over_ranks(comm, sums);
  return {totals[0], totals[0] > 0 ? totals[1] / totals[0] : 0};
}

float largest_weight(Comm& comm, std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, weight);
  return static_cast<float>(largest_over_ranks(comm, largest));
}

double largest_distance(Comm& comm, std::span<const float> labels, std::span<const float> weights,
                        double centre) {
  double largest = 0;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) largest = std::max(largest, std::abs(labels[row] - centre));
  }
  return largest_over_ranks(comm, largest);
}

float scale_for(double largest, int bits) {
  int exponent = 0;
  if (std::frexp(largest, &exponent) == 0.5) --exponent;  // a power of two may reach the limit itself
  return std::ldexp(1.0F, std::clamp(bits - exponent, -126, 126));
}

int bits_per_term(int64_t count, int sum_bits) {
  return std::min(30, sum_bits - static_cast<int>(std::bit_width(static_cast<uint64_t>(count))));
}

}  // namespace coppice
