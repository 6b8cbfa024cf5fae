// Labelled rows that one process has to itself, and on which it scores any margins.
#pragma once

#include "comm/query_exchange.h"
#include "metrics/scores.h"

namespace coppice {

class LocalRows {
 public:
  // Labels are as in ScoredRows. `weights` may be empty, and `queries` is unless the task is ranking.
  LocalRows(std::vector<float> labels, std::vector<float> weights, std::span<const int64_t> queries)
      : labels_(std::move(labels)), weights_(std::move(weights)), all_(labels_.size(), 1) {
    const auto rows = static_cast<int32_t>(labels_.size());
    Comm alone = Comm::alone();
    if (!queries.empty())
      queries_.emplace(alone, Slab{.rows = rows, .runs = {{0, 0, rows}}}, queries, labels_, weights_);
  }

  size_t size() const { return labels_.size(); }

  // `margins` are [output][row]. Without `selected`, of all rows. Any thread may call.
  double score(Scorer scorer, const Link& link, std::span<const float> margins, const Params& stated,
               std::span<const uint8_t> selected = {}) const {
    Comm alone = Comm::alone();
    const ScoredRows rows{link,
                          margins,
                          labels_,
                          weights_,
                          selected.empty() ? all_ : selected,
                          &stated,
                          &stated,
                          queries_ ? &*queries_ : nullptr};
    return coppice::score(alone, 1, rows, {&scorer, 1})[0];
  }

 private:
  std::vector<float> labels_;
  std::vector<float> weights_;
  RowMask all_;
  std::optional<QueryExchange> queries_;
};

}  // namespace coppice
