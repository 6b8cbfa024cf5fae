#include "fit/held_out.h"

#include <algorithm>
#include <numeric>

#include "kernels/api/random.h"

namespace coppice {
namespace {

// The same for all rows of a query or a group.
uint64_t draw_of(const Job& job, const Dataset& data, int32_t row, int64_t global_row) {
  const std::vector<int64_t>& queries = column_of<Role::query>(data.roles);
  const std::vector<int64_t>& groups = queries.empty() ? column_of<Role::group>(data.roles) : queries;
  return derive_key(derive_key(job.seed, Purpose::held_out_sample),
                    row < std::ssize(groups) ? groups[row] : global_row);
}

}  // namespace

RowMask half_of(const Job& job, const BinnedTable& table, RowMask rows, int half) {
  for_each_row(table.data().slab, [&](int32_t row, int64_t global_row) {
    if (rows[row] != 0)
      rows[row] = std::cmp_equal(draw_of(job, table.data(), row, global_row) & 1U, half) ? 1 : 0;
  });
  return rows;
}

HeldOutSample gather_held_out(Comm& comm, const Job& job, const BinnedTable& table, const FitState& fit) {
  constexpr double most_values = 1 << 17;  // of all folds
  const Dataset& data = table.data();
  const ScoredRows rows = table.scored(fit.link, fit.margins, fit.rows.held_out, fit.params);
  const int64_t outputs = fit.link.outputs();
  const int64_t values = comm.sum(std::ranges::count(rows.selected, 1)) * outputs * table.folds().count;
  const double share = most_values / static_cast<double>(values);

  struct Row {
    int64_t global_row;
    int64_t query;
    float label;
    float weight;
    int64_t half;
  };
  std::vector<Row> own;
  std::vector<float> own_scores;  // [row][output]
  for_each_row(data.slab, [&](int32_t row, int64_t global_row) {
    if (rows.selected[row] == 0) return;
    const uint64_t draw = draw_of(job, data, row, global_row);
    if (static_cast<double>(draw >> 11U) * 0x1p-53 >= share) return;
    own.push_back({global_row, rows.queries != nullptr ? column_of<Role::query>(data.roles)[row] : 0,
                   rows.labels[row], rows.weights.empty() ? 1 : rows.weights[row],
                   static_cast<int64_t>(draw & 1U)});
    for (int64_t output = 0; output < outputs; ++output)
      own_scores.push_back(
          static_cast<float>(fit.link.score_of(rows.margins[output * data.slab.rows + row])));
  });
  const std::vector<Row> all = all_gather_joined(comm, own);
  const std::vector<float> scores = all_gather_joined(comm, own_scores);
  if (!comm.is_root()) return {};

  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t at) { return all[at].global_row; });
  HeldOutSample sample{.scores = std::vector<float>(scores.size())};
  for (const size_t at : order) {
    for (int64_t output = 0; output < outputs; ++output)
      sample.scores[output * all.size() + sample.labels.size()] = scores[at * outputs + output];
    sample.labels.push_back(all[at].label);
    sample.halves.push_back(static_cast<uint8_t>(all[at].half));
    if (job.data.weight) sample.weights.push_back(all[at].weight);
    if (rows.queries != nullptr) sample.queries.push_back(all[at].query);
  }
  return sample;
}

}  // namespace coppice
