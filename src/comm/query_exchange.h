// Ranking needs a query's rows together. Each query has an owner rank, which holds its labels from the start,
// and to which other values travel as they are needed.
#pragma once

#include "comm/comm.h"
#include "kernels/api/slab.h"

namespace coppice {

// The owned rows are ordered by query and then by their global numbers, so a query is the same on any owner.
class QueryExchange {
 public:
  // Collective. The spans go by local row. Rows without a label are left out, and `weights` may be empty.
  QueryExchange(Comm& comm, const Slab& slab, std::span<const int64_t> queries, std::span<const float> labels,
                std::span<const float> weights);

  int64_t queries() const { return std::ssize(starts_) - 1; }
  int64_t start_of(int64_t query) const { return starts_[query]; }  // among the owned rows
  std::span<const float> labels() const { return labels_; }
  std::span<const float> weights() const { return weights_; }

  // Both are collective, over the ranks that made it.
  std::vector<float> gather(Comm& comm, std::span<const float> by_local_row) const;
  void scatter(Comm& comm, std::span<const float> by_owned_row, std::span<float> by_local_row) const;

 private:
  std::vector<std::vector<int32_t>> sent_;      // by owner: local rows
  std::vector<std::vector<int32_t>> received_;  // by sender: owned rows
  std::vector<int64_t> starts_;
  std::vector<float> labels_;
  std::vector<float> weights_;
};

// XGBoost's: 2^grade - 1, and one over the binary logarithm of the place, which counts from 0.
inline double gain_of_grade(float grade) {
  return static_cast<double>((int64_t{1} << static_cast<int>(grade)) - 1);
}
double discount_at(int64_t place);

}  // namespace coppice
