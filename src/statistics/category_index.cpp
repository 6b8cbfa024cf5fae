#include "statistics/category_index.h"

#include <algorithm>
#include <bit>

#include "comm/bytes.h"
#include "kernels/api/parallel.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

// Numbers keys in the order that they first come.
class KeyNumbers {
 public:
  explicit KeyNumbers(size_t most) : slots_(2 * std::bit_ceil(most + 1), -1) {}

  int32_t operator()(int64_t key) {
    size_t at = mix64(key) & (slots_.size() - 1);
    while (slots_[at] >= 0 && keys[slots_[at]] != key) at = (at + 1) & (slots_.size() - 1);
    if (slots_[at] < 0) {
      slots_[at] = static_cast<int32_t>(keys.size());
      keys.push_back(key);
    }
    return slots_[at];
  }

  std::vector<int64_t> keys;

 private:
  std::vector<int32_t> slots_;
};

IndexedColumn index_column(Comm& comm, const Dataset& data, std::span<const uint8_t> train,
                           CategoryPair pair) {
  const auto values_of = [&](int32_t of) {
    return of < 0 ? 1 : data.schema.categories[of].values.size() + 2;
  };
  KeyNumbers own(std::min(train.size(), values_of(pair.first) * values_of(pair.second)));
  IndexedColumn column{.entries = std::vector<int32_t>(train.size())};
  std::vector<int64_t> own_counts;
  for (size_t row = 0; row < train.size(); ++row) {
    const float second = pair.second < 0 ? 0 : data.value_numbers[pair.second][row];
    column.entries[row] = own(statistic_key(data.value_numbers[pair.first][row], second));
    own_counts.resize(own.keys.size());
    own_counts[column.entries[row]] += train[row];
  }

  std::vector<int64_t>& keys = column.keys;
  for (size_t number = 0; number < own.keys.size(); ++number) {
    if (own_counts[number] > 0) keys.push_back(own.keys[number]);
  }
  keys = all_gather_joined(comm, keys);
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());

  column.counts.resize(keys.size() + 1);
  std::vector<int32_t> entry_of(own.keys.size());
  for (size_t number = 0; number < own.keys.size(); ++number) {
    const auto found = std::ranges::lower_bound(keys, own.keys[number]);
    entry_of[number] = static_cast<int32_t>(
        (found != keys.end() && *found == own.keys[number] ? found : keys.end()) - keys.begin());
    column.counts[entry_of[number]] += own_counts[number];
  }
  comm.sum(std::span(column.counts));
  for (int32_t& entry : column.entries) entry = entry_of[entry];
  return column;
}

}  // namespace

std::vector<IndexedColumn> index_categories(Comm& comm, int threads, const Dataset& data,
                                            std::span<const uint8_t> train, const StatisticColumns& columns) {
  std::vector<IndexedColumn> index(columns.pairs.size());
  parallel_for(comm.size() == 1 ? threads : 1, std::ssize(index), [&](int64_t at, int) {
    Comm alone = Comm::alone();
    index[at] = index_column(comm.size() == 1 ? alone : comm, data, train, columns.pairs[at]);
  });
  return index;
}

}  // namespace coppice
