#include "data/routes.h"

#include <algorithm>

#include "kernels/api/portable.h"

namespace coppice {
namespace {

// Training waits for the fullest rank in every step, so it may have only this part of a share too many.
constexpr int64_t max_excess_divisor = 25;

}  // namespace

std::vector<RowRoute> route_rows(std::span<const ReadRun> runs, int seats) {
  const int64_t rows = runs.empty() ? 0 : runs.back().rows.end;
  std::vector<int64_t> to_keep(seats);
  for (const ReadRun& run : runs) to_keep[run.rank % seats] += run.rows.size();
  std::vector<int64_t> to_take(seats);
  if (const int64_t share = divide_up(rows, int64_t{seats});
      std::ranges::max(to_keep) > share + share / max_excess_divisor) {
    for (int seat = 0; seat < seats; ++seat) {
      const int64_t even = rows / seats + (seat < rows % seats ? 1 : 0);
      to_keep[seat] = std::min(to_keep[seat], even);
      to_take[seat] = even - to_keep[seat];
    }
  }

  std::vector<RowRoute> routes;
  int taker = 0;
  for (const ReadRun& run : runs) {
    for (int64_t begin = run.rows.begin; begin < run.rows.end; begin = routes.back().rows.end) {
      const bool stays = to_keep[run.rank % seats] > 0;
      while (!stays && to_take[taker] == 0) ++taker;
      const int seat = stays ? run.rank % seats : taker;
      int64_t& room = stays ? to_keep[seat] : to_take[seat];
      routes.push_back({{begin, std::min(run.rows.end, begin + room)}, run.rank, seat});
      room -= routes.back().rows.size();
    }
  }
  return routes;
}

std::vector<RowRange> rows_read_by(std::span<const ReadRun> runs, int rank) {
  std::vector<RowRange> ranges;
  for (const ReadRun& run : runs) {
    if (run.rank == rank) ranges.push_back(run.rows);
  }
  return ranges;
}

}  // namespace coppice
