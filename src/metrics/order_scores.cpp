#include "metrics/order_scores.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "comm/bytes.h"
#include "comm/exact_sums.h"
#include "comm/select.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

constexpr double no_order = std::numeric_limits<double>::quiet_NaN();

float weight_at(const ScoredRows& rows, size_t row) {
  if (rows.selected[row] == 0) return 0;
  return rows.weights.empty() ? 1 : rows.weights[row];
}

// Collective.
bool has_nan_margin(Comm& comm, const ScoredRows& rows) {
  bool found = false;
  for (size_t row = 0; row < rows.selected.size(); ++row)
    found |= rows.selected[row] != 0 && std::isnan(rows.margins[row]);
  return comm.max(int64_t{found}) != 0;
}

// `ranked` holds margins and grades.
double ndcg_of(std::vector<std::pair<float, float>>& ranked, std::span<const double> discounts) {
  const size_t top = std::min(ranked.size(), discounts.size());
  std::array<size_t, 32> by_grade{};
  for (const auto& [margin, grade] : ranked) ++by_grade.at(static_cast<size_t>(grade));
  double ideal = 0;
  for (size_t place = 0, grade = by_grade.size() - 1; place < top; ++place, --by_grade.at(grade)) {
    while (by_grade.at(grade) == 0) --grade;
    ideal += gain_of_grade(static_cast<float>(grade)) * discounts[place];
  }
  if (ideal == 0) return 1;
  std::ranges::sort(ranked, std::greater(), &std::pair<float, float>::first);
  double found = 0;
  for (size_t first = 0, end = 0; first < top; first = end) {
    double gain = 0;  // of whole numbers, so the order of ties does not matter
    double discount = 0;
    for (; end < ranked.size() && ranked[end].first == ranked[first].first; ++end) {
      gain += gain_of_grade(ranked[end].second);
      discount += end < top ? discounts[end] : 0;
    }
    found += gain / static_cast<double>(end - first) * discount;
  }
  return found / ideal;
}

struct Life {
  float time;
  float margin;
  int32_t weight;
  int32_t is_bound;
};

// Sums of the weights of the lives that were added, below a place in the order of their margins.
class PrefixSums {
 public:
  explicit PrefixSums(size_t size) : sums_(size + 1) {}

  void add(size_t place, int64_t weight) {
    for (++place; place < sums_.size(); place += place & (0 - place)) sums_[place] += weight;
  }
  int64_t below(size_t place) const {
    int64_t sum = 0;
    for (; place > 0; place &= place - 1) sum += sums_[place];
    return sum;
  }

 private:
  std::vector<int64_t> sums_;
};

}  // namespace

double mean_ndcg(Comm& comm, int threads, const ScoredRows& rows, int64_t top) {
  if (has_nan_margin(comm, rows)) return no_order;
  const QueryExchange& queries = *rows.queries;
  std::vector<float> margins(rows.selected.size());
  for (size_t row = 0; row < margins.size(); ++row)
    margins[row] = weight_at(rows, row) > 0 ? rows.margins[row] : static_cast<float>(no_order);
  margins = queries.gather(comm, margins);
  std::vector<double> discounts;
  for (int64_t query = 0; query < queries.queries(); ++query) {
    const int64_t size = queries.start_of(query + 1) - queries.start_of(query);
    while (std::ssize(discounts) < (top == 0 ? size : std::min(top, size)))
      discounts.push_back(discount_at(std::ssize(discounts)));
  }

  std::vector sums(threads, std::vector<ExactSum>(2));
  parallel_blocks(threads, queries.queries(), 256, [&](int64_t begin, int64_t end, int worker) {
    std::vector<std::pair<float, float>> ranked;
    for (int64_t query = begin; query < end; ++query) {
      ranked.clear();
      double weight = 0;
      for (int64_t row = queries.start_of(query); row < queries.start_of(query + 1); ++row) {
        if (std::isnan(margins[row])) continue;
        ranked.emplace_back(margins[row], queries.labels()[row]);
        weight += queries.weights()[row];
      }
      if (ranked.empty()) continue;
      weight /= static_cast<double>(ranked.size());
      sums[worker][0].add(weight * ndcg_of(ranked, discounts));
      sums[worker][1].add(weight);
    }
  });
  std::vector<ExactSum> all = merged(sums);
  const std::vector<double> totals = sum_over_ranks(comm, all);
  return totals[0] / totals[1];
}

TopHits hits_among_top(Comm& comm, const ScoredRows& rows, Cutoff top) {
  if (has_nan_margin(comm, rows)) return {no_order, no_order};
  std::vector<WeightedValue> values;
  for (size_t row = 0; row < rows.selected.size(); ++row) {
    if (weight_at(rows, row) > 0) values.push_back({.value = 0.0F - rows.margins[row]});
  }
  int64_t wanted = 0;
  const float last = -select_values(comm, std::move(values), 1, [&](int64_t total) {
    return wanted = std::clamp<int64_t>(top.rows_of(total), 1, total);
  })[0];

  enum : uint8_t { count, weight, hits, measures };
  enum : uint8_t { above, tied, below, sides };
  std::array<ExactSum, size_t{sides} * measures> sums;
  for (size_t row = 0; row < rows.selected.size(); ++row) {
    const double own = weight_at(rows, row);
    if (own == 0) continue;
    const size_t side = rows.margins[row] > last ? above : rows.margins[row] == last ? tied : below;
    sums.at(side * measures + count).add(1);
    sums.at(side * measures + weight).add(own);
    if (rows.labels[row] == static_cast<float>(rows.link.positive_class))
      sums.at(side * measures + hits).add(own);
  }
  const std::vector<double> totals = sum_over_ranks(comm, sums);
  const auto of = [&](size_t side, size_t measure) { return totals[side * measures + measure]; };
  const double share = (static_cast<double>(wanted) - of(above, count)) / of(tied, count);
  const double found = of(above, hits) + share * of(tied, hits);
  return {found / (of(above, weight) + share * of(tied, weight)),
          found / (of(above, hits) + of(tied, hits) + of(below, hits))};
}

// Each rank's observed times visit all ranks in turn, so none holds more than two ranks' rows.
double concordance(Comm& comm, const ScoredRows& rows) {
  if (has_nan_margin(comm, rows)) return no_order;
  float heaviest = 0;
  for (size_t row = 0; row < rows.selected.size(); ++row) heaviest = std::max(heaviest, weight_at(rows, row));
  heaviest = bits_as<float>(static_cast<int32_t>(comm.max(int64_t{bits_as<int32_t>(heaviest)})));
  std::vector<Life> lives;
  for (size_t row = 0; row < rows.selected.size(); ++row) {
    if (weight_at(rows, row) == 0) continue;
    const auto weight = static_cast<int32_t>(std::ceil(weight_at(rows, row) / heaviest * 0x1p20F));
    lives.push_back({std::abs(rows.labels[row]), rows.margins[row], weight, rows.labels[row] < 0 ? 1 : 0});
  }
  const auto length = [](const Life& life) { return std::pair(life.time, life.is_bound); };
  std::ranges::sort(lives, std::greater(), length);
  std::vector<float> margins(lives.size());
  std::ranges::transform(lives, margins.begin(), &Life::margin);
  std::ranges::sort(margins);

  std::array<__int128_t, 2> sums{};  // twice the pairs that are right, and twice all pairs
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::vector<Life> ended;
    if (rank == comm.rank())
      std::ranges::copy_if(lives, std::back_inserter(ended), std::logical_not(), &Life::is_bound);
    broadcast_value(comm, ended, rank);
    PrefixSums longer(margins.size());
    auto next = lives.begin();
    for (const Life& life : ended) {
      for (; next != lives.end() && length(*next) > length(life); ++next)
        longer.add(std::ranges::lower_bound(margins, next->margin) - margins.begin(), next->weight);
      const auto [low, high] = std::ranges::equal_range(margins, life.margin);
      const int64_t all = 2 * longer.below(margins.size());
      sums[0] += __int128_t{life.weight} *
                 (all - longer.below(low - margins.begin()) - longer.below(high - margins.begin()));
      sums[1] += __int128_t{life.weight} * all;
    }
  }
  std::array<__int128_t, 2> totals{};
  for (const Bytes& part : comm.all_gather(std::as_bytes(std::span(sums)))) {
    std::memcpy(sums.data(), part.data(), sizeof sums);
    totals = {totals[0] + sums[0], totals[1] + sums[1]};
  }
  return static_cast<double>(totals[0]) / static_cast<double>(totals[1]);
}

}  // namespace coppice
