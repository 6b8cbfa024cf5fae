#include "data/share.h"

#include <cstdlib>

#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Training waits for the fullest rank in every step, while a split chunk is only inflated once more. So a
// cut moves by at most this part of a share.
constexpr int64_t max_shift_divisor = 50;

int64_t first_row_of(const Table& table, int rank, int ranks) {
  const int64_t share = table.rows() / ranks;
  const int64_t even = share * rank + table.rows() % ranks * rank / ranks;
  const int64_t aligned = table.nearest_chunk_start(even);
  return std::abs(aligned - even) <= share / max_shift_divisor ? aligned : even;
}

}  // namespace

RowRange share_of(const Table& table, int rank, int ranks) {
  return {first_row_of(table, rank, ranks), first_row_of(table, rank + 1, ranks)};
}

void for_each_tile(const Share& share, int threads, const std::function<void(const Tile&, int)>& work) {
  const std::vector<RowRange> blocks = share.table->blocks(share.rows);
  std::vector<ReadBuffers> buffers(threads);
  parallel_for(threads, std::ssize(blocks), [&](int64_t block, int worker) {
    share.table->stream_features(blocks[block], buffers[worker],
                                 [&](const Tile& tile) { work(tile, worker); });
  });
}

}  // namespace coppice
