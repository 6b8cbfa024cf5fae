// LambdaMART's gradients, by XGBoost's defaults: each of a query's top 32 rows is paired with all below it.
#pragma once

#include "comm/query_exchange.h"

namespace coppice {

class PairGradients {
 public:
  // Collective. `weights` are by local row, and zero outside the fit. A query weighs as its rows do on
  // average.
  PairGradients(Comm& comm, const QueryExchange& queries, std::span<const float> weights, bool by_ndcg);

  // Collective. From the margins of the local rows.
  void update(Comm& comm, int threads, std::span<const float> margins);

  // By local row. They stay where they are.
  std::span<const float> steps() const { return steps_; }  // the gradient over the hessian
  std::span<const float> hessians() const { return hessians_; }

 private:
  const QueryExchange& queries_;
  bool by_ndcg_;
  std::vector<float> owned_weights_;
  std::vector<std::vector<int32_t>> orders_;  // by query: its rows of positive weight, as they last ranked
  std::vector<float> ideal_gains_;            // by query
  std::vector<float> discounts_;              // by place
  std::vector<float> steps_;
  std::vector<float> hessians_;
};

}  // namespace coppice
