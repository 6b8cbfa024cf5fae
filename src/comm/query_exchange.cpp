#include "comm/query_exchange.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/serialize.h"
#include "kernels/api/arithmetic.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

using RowsByRank = std::vector<std::vector<int32_t>>;

void move_values(Comm& comm, const RowsByRank& sources, std::span<const float> from,
                 const RowsByRank& targets, std::span<float> to) {
  std::vector<Bytes> mail(sources.size());
  for (size_t rank = 0; rank < mail.size(); ++rank) {
    mail[rank].resize(sources[rank].size() * sizeof(float));
    for (size_t i = 0; i < sources[rank].size(); ++i)
      std::memcpy(&mail[rank][i * sizeof(float)], &from[sources[rank][i]], sizeof(float));
  }
  mail = comm.all_to_all(std::move(mail));
  for (size_t rank = 0; rank < mail.size(); ++rank) {
    for (size_t i = 0; i < targets[rank].size(); ++i)
      std::memcpy(&to[targets[rank][i]], &mail[rank][i * sizeof(float)], sizeof(float));
  }
}

}  // namespace

QueryExchange::QueryExchange(Comm& comm, const Slab& slab, std::span<const int64_t> queries,
                             std::span<const float> labels, std::span<const float> weights)
    : sent_(comm.size()), received_(comm.size()) {
  using Key = std::array<int64_t, 2>;  // the query and the global row
  std::vector<std::vector<Key>> keys(comm.size());
  for (const RowRun& run : slab.runs) {
    for (int32_t row = run.local_begin; row < run.local_begin + run.rows; ++row) {
      if (std::isnan(labels[row])) continue;
      const size_t owner = mix64(queries[row]) % comm.size();
      sent_[owner].push_back(row);
      keys[owner].push_back({queries[row], run.global_begin + (row - run.local_begin)});
    }
  }
  std::vector<Bytes> mail(comm.size());
  for (size_t rank = 0; rank < mail.size(); ++rank) mail[rank] = pack(std::exchange(keys[rank], {}));
  mail = comm.all_to_all(std::move(mail));

  std::vector<std::tuple<Key, int32_t, int32_t>> owned;  // with its sender, and its place in that one's mail
  for (int32_t rank = 0; rank < comm.size(); ++rank) {
    for (const Key& key : unpack<std::vector<Key>>(std::exchange(mail[rank], {}))) {
      owned.emplace_back(key, rank, static_cast<int32_t>(received_[rank].size()));
      received_[rank].push_back(0);
    }
  }
  std::ranges::sort(owned);
  for (int32_t row = 0; row < std::ssize(owned); ++row) {
    const auto& [key, rank, place] = owned[row];
    received_[rank][place] = row;
    if (row == 0 || key[0] != std::get<0>(owned[row - 1])[0]) starts_.push_back(row);
  }
  starts_.push_back(std::ssize(owned));
  labels_ = gather(comm, labels);
  weights_ = weights.empty() ? gather(comm, std::vector<float>(labels.size(), 1)) : gather(comm, weights);
}

std::vector<float> QueryExchange::gather(Comm& comm, std::span<const float> by_local_row) const {
  std::vector<float> owned(starts_.back());
  move_values(comm, sent_, by_local_row, received_, owned);
  return owned;
}

void QueryExchange::scatter(Comm& comm, std::span<const float> by_owned_row,
                            std::span<float> by_local_row) const {
  move_values(comm, received_, by_owned_row, sent_, by_local_row);
}

double discount_at(int64_t place) { return std::numbers::ln2 / portable_log(static_cast<double>(place) + 2); }

}  // namespace coppice
