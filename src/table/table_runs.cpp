#include "table/table_runs.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace coppice {
namespace {

// A cut moves to the start of a piece by at most this part of a share, because a split piece is only decoded
// once more. Shares that are kept as they are read must be the more even, since training waits for the
// fullest in every step.
constexpr int64_t kept_shift_divisor = 50;
constexpr int64_t passed_on_shift_divisor = 8;
constexpr int max_levelling_rounds = 64;

// The files that the same ranks hold, one after another.
struct Pool {
  std::vector<int> ranks;
  std::vector<size_t> files;
  std::vector<int64_t> first_rows{0};  // within the pool, then the total
  std::vector<int64_t> quotas;         // beside the ranks

  int64_t rows() const { return first_rows.back(); }
};

std::vector<Pool> pools_of(std::span<const TableFile> files, int ranks) {
  std::map<std::vector<int>, size_t> by_holders;
  std::vector<Pool> pools;
  for (size_t index = 0; index < files.size(); ++index) {
    const auto [known, is_new] = by_holders.try_emplace(files[index].holders, pools.size());
    if (is_new) pools.push_back({.ranks = files[index].holders});
    Pool& pool = pools[known->second];
    pool.files.push_back(index);
    pool.first_rows.push_back(pool.rows() + files[index].shape.rows);
  }
  for (Pool& pool : pools) {
    if (pool.ranks.empty()) {
      pool.ranks.resize(ranks);
      std::iota(pool.ranks.begin(), pool.ranks.end(), 0);
    }
    pool.quotas.resize(pool.ranks.size());
  }
  std::ranges::stable_sort(pools, {}, [](const Pool& pool) { return pool.ranks.size(); });
  return pools;
}

// Takes the pool's rows back and pours them onto its least loaded ranks. Returns whether any moved.
bool level(Pool& pool, std::vector<int64_t>& loads) {
  std::vector<int64_t> floors;
  floors.reserve(pool.ranks.size());
  for (size_t i = 0; i < pool.ranks.size(); ++i) floors.push_back(loads[pool.ranks[i]] -= pool.quotas[i]);
  std::ranges::sort(floors);
  int64_t total = pool.rows();
  int64_t takers = 0;
  while (takers < std::ssize(floors) && floors[takers] * takers <= total) total += floors[takers++];

  const int64_t height = total / takers;
  bool moved = false;
  for (int64_t i = 0, taker = 0; i < std::ssize(pool.ranks); ++i) {
    int64_t& load = loads[pool.ranks[i]];
    int64_t quota = 0;
    if (load <= floors[takers - 1]) {
      const int64_t odd_row = total % takers * (taker + 1) / takers - total % takers * taker / takers;
      quota = height + odd_row - load;
      ++taker;
    }
    moved = moved || quota != pool.quotas[i];
    pool.quotas[i] = quota;
    load += quota;
  }
  return moved;
}

size_t place_of(const Pool& pool, int64_t row) {
  return std::ranges::upper_bound(pool.first_rows, row) - pool.first_rows.begin() - 1;
}

int64_t cut_near(const Pool& pool, std::span<const TableFile> files, int64_t row, int64_t max_shift) {
  if (row == pool.rows()) return row;
  const size_t position = place_of(pool, row);
  const int64_t first = pool.first_rows[position];
  const int64_t aligned = first + files[pool.files[position]].nearest_start(row - first);
  return std::abs(aligned - row) <= max_shift ? aligned : row;
}

void add_runs(const Pool& pool, std::span<const TableFile> files, std::span<const int64_t> first_rows,
              int64_t max_shift, std::vector<ReadRun>& runs) {
  int64_t begin = 0;
  int64_t even_cut = 0;
  for (size_t i = 0; i < pool.ranks.size(); ++i) {
    even_cut += pool.quotas[i];
    for (const int64_t cut = cut_near(pool, files, even_cut, max_shift); begin < cut;) {
      const size_t position = place_of(pool, begin);
      const int64_t end = std::min(cut, pool.first_rows[position + 1]);
      const int64_t offset = first_rows[pool.files[position]] - pool.first_rows[position];
      runs.push_back({{begin + offset, end + offset}, pool.ranks[i]});
      begin = end;
    }
  }
}

}  // namespace

std::vector<ReadRun> plan_read_runs(std::span<const TableFile> files, std::span<const int64_t> first_rows,
                                    int ranks) {
  std::vector<Pool> pools = pools_of(files, ranks);
  std::vector<int64_t> loads(ranks);
  bool moved = true;
  for (int round = 0; moved && round < max_levelling_rounds; ++round) {
    moved = false;
    for (Pool& pool : pools) moved = level(pool, loads) || moved;
  }

  const bool is_everywhere = pools.size() == 1 && std::ssize(pools[0].ranks) == ranks;
  const int64_t max_shift =
      first_rows.back() / ranks / (is_everywhere ? kept_shift_divisor : passed_on_shift_divisor);
  std::vector<ReadRun> pieces;
  for (const Pool& pool : pools) add_runs(pool, files, first_rows, max_shift, pieces);
  std::ranges::sort(pieces, {}, [](const ReadRun& run) { return run.rows.begin; });

  std::vector<ReadRun> runs;
  for (const ReadRun& piece : pieces) {
    if (!runs.empty() && runs.back().rank == piece.rank) {
      runs.back().rows.end = piece.rows.end;
    } else {
      runs.push_back(piece);
    }
  }
  return runs;
}

std::vector<RowRange> rows_read_by(std::span<const ReadRun> runs, int rank) {
  std::vector<RowRange> ranges;
  for (const ReadRun& run : runs) {
    if (run.rank == rank) ranges.push_back(run.rows);
  }
  return ranges;
}

}  // namespace coppice
