#include "ensemble/outliers.h"

#include <algorithm>
#include <cmath>

#include "comm/bytes.h"
#include "ensemble/rescaled_tree.h"

namespace coppice {
namespace {

// A typical row should keep so many bits. Gradients need few, because their rounding has no bias.
constexpr int fewest_gradient_bits = 4;
constexpr int fewest_target_bits = 8;
constexpr int fewest_weight_bits = 4;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Of the rows of positive weight. All but `rows` and `median_target` are collective.
class Sample {
 public:
  Sample(Comm& comm, const TrainingRows& rows, std::span<const float> weights)
      : comm_(comm),
        table_(rows),
        weights_(weights),
        rows_(comm.sum(std::ranges::count_if(weights, [](float weight) { return weight > 0; }))) {
    struct Sampled {
      float weight;
      float label;
    };
    constexpr double sample_size = 65536;
    const double share = sample_size / static_cast<double>(rows_);
    const uint64_t key = derive_key(0, Purpose::median_sample);
    std::vector<Sampled> mine;
    for_each_row(rows.slab, [&](int32_t row, int64_t global_row) {
      if (weights[row] > 0 && row_draw(key, split_row(global_row)) * 0x1p-32 < share)
        mine.push_back({weights[row], rows.labels[row]});
    });
    for (const auto [weight, label] : all_gather_joined(comm, mine)) {
      sampled_weights_.push_back(weight);
      if (!rows.has_classes()) targets_.push_back(label);
    }
    if (!targets_.empty()) median_target_ = median(targets_);
  }

  int64_t rows() const { return rows_; }
  double median_target() const { return median_target_; }

  double weight_spread() const {
    return sampled_weights_.empty() ? 1 : largest_weight(comm_, weights_) / median(sampled_weights_);
  }

  // `factor` times max / median of the targets' distances from `centre`, without those that are zero.
  double target_spread(double centre, double factor = 1) const {
    std::vector<double> distances;
    for (const double target : targets_) {
      if (target != centre) distances.push_back(std::abs(target - centre));
    }
    return distances.empty() ? factor : factor * farthest_from(centre) / median(std::move(distances));
  }

  double gradient_spread() const { return target_spread(median_target_, weight_spread()); }

  // The largest target over the narrowest range that has a quarter of the distinct ones, all of them far
  // smaller. Unlike a median, it finds small targets that are a minority.
  double crowding() const {
    std::vector<double> distinct = targets_;
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    const size_t quarter = std::max<size_t>(distinct.size() / 4, 1);
    const double largest = farthest_from(0);
    double crowding = 1;
    for (size_t low = 0, high = quarter; high < distinct.size(); ++low, ++high) {
      if (is_far_smaller(std::max(-distinct[low], distinct[high]), largest))
        crowding = std::max(crowding, largest / (distinct[high] - distinct[low]));
    }
    return crowding;
  }

  // About the share of the rows that a bootstrap would reach, relative to one without weights.
  double share_drawn() const {
    constexpr double steps = 1 << 16;
    const auto rows = static_cast<double>(rows_);
    const double mean = weighted_mean(comm_, table_.labels, weights_).weight / rows;
    int64_t drawn = 0;
    for (const float weight : weights_) drawn += static_cast<int64_t>(std::min(1.0, weight / mean) * steps);
    return static_cast<double>(comm_.sum(drawn)) / steps / rows;
  }

 private:
  double farthest_from(double centre) const {
    return largest_distance(comm_, table_.labels, weights_, centre);
  }

  Comm& comm_;
  const TrainingRows& table_;
  std::span<const float> weights_;
  int64_t rows_;
  std::vector<double> sampled_weights_;
  std::vector<double> targets_;  // none for classes
  double median_target_ = 0;
};

bool leaves_too_few(double spread, int bits, int fewest) { return spread > std::ldexp(1.0, bits - fewest); }

}  // namespace

double gradient_spread(Comm& comm, const TrainingRows& rows, std::span<const float> weights) {
  return Sample(comm, rows, weights).gradient_spread();
}

Outliers find_outliers(Comm& comm, const TrainingRows& rows, std::span<const uint8_t> trained, ModelType type,
                       bool bootstrap) {
  if (rows.has_classes() && !rows.weights) return {};
  const std::vector<float> weights = weights_within(rows, trained);
  const Sample sample(comm, rows, weights);
  if (sample.rows() == 0) return {};
  Outliers found{.median_target = static_cast<float>(sample.median_target())};
  if (type == ModelType::boosting) {
    found.rescales =
        leaves_too_few(sample.gradient_spread(), bits_per_term(sample.rows(), 62), fewest_gradient_bits);
    return found;
  }

  constexpr double smallest_share_drawn = 1.0 / 64;
  const int weight_bits = rows.weights && !bootstrap ? forest_weight_bits(rows, sample.rows()) : 0;
  found.take_draws = rows.weights && bootstrap && sample.share_drawn() < smallest_share_drawn;
  found.rescales = found.take_draws || (weight_bits > 0 && leaves_too_few(sample.weight_spread(), weight_bits,
                                                                          fewest_weight_bits));
  if (found.rescales || rows.has_classes()) return found;
  const double spread =
      std::max({sample.target_spread(0), sample.target_spread(sample.median_target()), sample.crowding()});
  found.rescales = leaves_too_few(spread, bits_per_term(sample.rows(), 62 - weight_bits), fewest_target_bits);
  return found;
}

int forest_weight_bits(const TrainingRows& rows, int64_t count) {
  return rows.has_classes() ? bits_per_term(count, small_sum_bits)
                            : std::min(20, bits_per_term(count, 62) * 2 / 3);
}

}  // namespace coppice
