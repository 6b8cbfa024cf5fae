#include "comm/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "comm/bytes.h"
#include "comm/launcher.h"

namespace coppice {
namespace {

// The whole threads that `cpus` give one of `node_ranks` ranks, within the quotas.
int threads_on(double cpus, int node_ranks, const NodeLimits& limits) {
  if (limits.cpu_quota) cpus = std::min(cpus, *limits.cpu_quota / node_ranks);
  if (limits.cpus_per_task) cpus = std::min<double>(cpus, *limits.cpus_per_task);
  constexpr double rounding_slack = 1e-6;  // six sixths must make one
  return std::max(1, static_cast<int>(cpus + rounding_slack));
}

}  // namespace

NodeShare share_of_node(std::span<const CpuList> masks, int node_rank, const NodeLimits& limits) {
  const int node_ranks = static_cast<int>(masks.size());
  std::map<int, int> ranks_on_cpu;
  for (const CpuList& mask : masks) {
    for (const int cpu : mask) ++ranks_on_cpu[cpu];
  }
  double cpus = 0;
  for (const int cpu : masks[node_rank]) cpus += 1.0 / ranks_on_cpu[cpu];

  NodeShare share{.threads = threads_on(cpus, node_ranks, limits),
                  .memory_bytes = limits.memory_bytes / node_ranks};
  const bool one_core_each = std::ranges::all_of(
      masks, [&](const CpuList& mask) { return std::ssize(mask) <= limits.cpus_per_core; });
  const int if_unbound = threads_on(static_cast<double>(limits.cpus) / node_ranks, node_ranks, limits);
  if (one_core_each && if_unbound >= 2 * share.threads) share.threads_if_unbound = if_unbound;
  return share;
}

Placement find_placement(Comm& comm, std::optional<int> requested_threads, Log& log) {
  Comm node = comm.same_node();
  const NodeShare share = share_of_node(all_gather_values(node, own_cpus()), node.rank(), read_node_limits());
  const int most_threads = static_cast<int>(comm.min(share.threads));
  // Without a launcher the binding is the user's own choice.
  const int64_t if_unbound = comm.max(started_by_launcher() ? share.threads_if_unbound : 0);

  const bool wants_more = requested_threads && *requested_threads > most_threads;
  if (wants_more) {
    log.note(fmt::format("run.threads is lowered from {} to {}, a rank's share of its cores",
                         *requested_threads, most_threads));
  }
  if (if_unbound > 0 && (wants_more || !requested_threads)) {
    log.warn(fmt::format(
        "the launcher has bound each rank to one core and left the rest of the node idle; for {0} threads a "
        "rank, "
        "give mpirun --bind-to none or --map-by slot:PE=<cores>, or give srun --cpus-per-task={0}",
        if_unbound));
  }
  return {.host = host_name(),
          .node_rank = node.rank(),
          .node_ranks = node.size(),
          .threads = std::min(requested_threads.value_or(most_threads), most_threads),
          .memory_bytes = comm.min(share.memory_bytes)};
}

}  // namespace coppice
