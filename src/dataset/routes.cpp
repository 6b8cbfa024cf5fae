#include "dataset/routes.h"

#include <algorithm>

#include "base/error.h"
#include "io/source/data_limits.h"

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

Routing route_tables(const JobTables& tables, int ranks, int team_ranks) {
  Routing routing{team_ranks > 0 ? team_ranks : ranks};
  if (ranks % routing.seats != 0) throw std::invalid_argument("the size of a team must divide the ranks");
  std::vector<int64_t> held(routing.seats);
  for (const JobTable& input : tables) {
    routing.by_table.push_back(route_rows(input.table.read_runs(), routing.seats));
    for (const RowRoute& route : routing.by_table.back()) held[route.seat] += route.rows.size();
  }
  if (const int64_t most = std::ranges::max(held); most > max_rows_per_rank) {
    throw InputError("a rank would hold {} rows, past the limit of 2^31 on one rank; {}", most,
                     routing.seats < ranks ? "raise run.ranks_per_fit" : "use more ranks");
  }
  return routing;
}

}  // namespace coppice
