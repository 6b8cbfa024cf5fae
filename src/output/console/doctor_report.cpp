#include "output/console/doctor_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "comm/network_check.h"
#include "output/console/wording.h"

namespace coppice {
namespace {

using Ranks = std::span<const RankCheckup>;
using Texts = std::vector<std::string>;

constexpr size_t most_rows = 16;
constexpr size_t most_listed = 3;

// A cluster's own network takes microseconds and moves gigabytes a second. Beyond these it is likely not in
// use.
constexpr double slow_latency_seconds = 500e-6;
constexpr double slow_bytes_per_second = 150e6;

struct Part {
  const char* name;
  std::string RankCheckup::* version;
};

constexpr std::array<Part, 6> parts = {{{"coppice", &RankCheckup::coppice},
                                        {"MPI", &RankCheckup::mpi},
                                        {"HDF5", &RankCheckup::hdf5},
                                        {"CUDA", &RankCheckup::cuda},
                                        {"Arrow", &RankCheckup::arrow},
                                        {"duckdb", &RankCheckup::duckdb}}};

struct Group {
  Texts cells;
  std::vector<int> ranks;
};

// The commonest first, and equally common ones by their first rank.
std::vector<Group> group_by(Ranks ranks, const std::function<Texts(const RankCheckup&)>& describe) {
  std::vector<Group> groups;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    const Texts cells = describe(ranks[rank]);
    auto group = std::ranges::find(groups, cells, &Group::cells);
    if (group == groups.end()) group = groups.insert(group, {.cells = cells});
    group->ranks.push_back(rank);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.ranks.size(); });
  return groups;
}

std::string list_text(Texts items) {
  if (items.size() <= most_listed) return fmt::format("{}", fmt::join(items, ", "));
  const size_t more = items.size() - most_listed;
  items.resize(most_listed);
  return fmt::format("{} and {} more", fmt::join(items, ", "), more);
}

std::string runs_text(const std::vector<int>& numbers) {
  Texts runs;
  for (size_t first = 0, end = 1; end <= numbers.size(); ++end) {
    if (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) continue;
    if (runs.size() == most_listed)
      return fmt::format("{}, ... ({} in all)", fmt::join(runs, ", "), numbers.size());
    runs.push_back(end - first == 1 ? std::to_string(numbers[first])
                                    : fmt::format("{}-{}", numbers[first], numbers[end - 1]));
    first = end;
  }
  return list_text(runs);
}

std::string hosts_text(Ranks ranks, const std::vector<int>& members) {
  Texts hosts;
  std::set<std::string> seen;
  for (const int rank : members) {
    if (seen.insert(ranks[rank].host).second) hosts.push_back(ranks[rank].host);
  }
  return list_text(hosts);
}

// Empty if no rank fits.
std::string hosts_where(Ranks ranks, const std::function<bool(const RankCheckup&)>& fits) {
  std::vector<int> members;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    if (fits(ranks[rank])) members.push_back(rank);
  }
  return hosts_text(ranks, members);
}

// Coarse, because like nodes differ by some megabytes.
std::string memory_text(int64_t bytes) {
  const double gibibytes = static_cast<double>(bytes) / (1 << 30);
  return fmt::format("{:.{}f} GiB", gibibytes, gibibytes < 10 ? 1 : 0);
}

Texts resources(const RankCheckup& rank) {
  return {rank.gpu.empty() ? "none" : fmt::format("{}, {} free", rank.gpu, memory_text(rank.gpu_free_bytes)),
          std::to_string(rank.cores), std::to_string(rank.threads), memory_text(rank.memory_bytes)};
}

std::string resources_text(Ranks ranks) {
  std::vector<Group> groups;
  if (ranks.size() > most_rows) groups = group_by(ranks, resources);
  for (int rank = 0; ranks.size() <= most_rows && rank < std::ssize(ranks); ++rank) {
    groups.push_back({resources(ranks[rank]), {rank}});
  }
  TextTable table = {{"rank", "host", "GPU", "cores", "threads", "memory"}};
  for (const Group& group : std::span(groups).first(std::min(groups.size(), most_rows))) {
    table.push_back({runs_text(group.ranks), hosts_text(ranks, group.ranks)});
    table.back().insert(table.back().end(), group.cells.begin(), group.cells.end());
  }
  const auto left_out = std::ssize(groups) + 1 - std::ssize(table);
  return table_text(table, 3) +
         (left_out > 0 ? fmt::format("  and {} of rank\n", count_text(left_out, "more kind")) : "");
}

std::vector<Group> versions_of(Ranks ranks, const Part& part) {
  return group_by(ranks, [&](const RankCheckup& rank) {
    return Texts{(rank.*part.version).empty() ? "missing" : rank.*part.version};
  });
}

std::string versions_text(Ranks ranks) {
  TextTable table;
  for (const Part& part : parts) {
    const std::vector<Group> groups = versions_of(ranks, part);
    for (const Group& group : std::span(groups).first(std::min(groups.size(), most_listed))) {
      table.push_back(
          {part.name, group.cells[0] + (groups.size() > 1 ? " on " + hosts_text(ranks, group.ranks) : "")});
    }
  }
  return table_text(table, 2);
}

void diagnose_versions(Ranks ranks, Texts& found) {
  for (const Part& part : parts) {
    const std::vector<Group> groups = versions_of(ranks, part);
    if (groups.size() == 1) continue;
    found.push_back(
        fmt::format("{} differs between hosts, as on {}; load the same modules and program on all", part.name,
                    hosts_text(ranks, groups.back().ranks)));
  }
  if (ranks.front().arrow.empty()) {
    found.emplace_back(
        "this build lacks Arrow, and reads neither Parquet nor CSV; run scripts/setup and build again");
  }
  const std::string lacking = hosts_where(ranks, [](const RankCheckup& rank) { return rank.duckdb.empty(); });
  if (!lacking.empty()) {
    found.push_back(
        fmt::format("there is no working duckdb on {}, which data.sql_per_file needs; put it on PATH, or set "
                    "COPPICE_DUCKDB",
                    lacking));
  }
}

// All ranks wait for the slowest, and plan for the smallest memory.
void diagnose_balance(Ranks ranks, Texts& found) {
  const auto check = [&](const char* what, const std::function<int64_t(const RankCheckup&)>& amount) {
    const int64_t most = amount(*std::ranges::max_element(ranks, {}, amount));
    const std::string hosts =
        hosts_where(ranks, [&](const RankCheckup& rank) { return 3 * amount(rank) < 2 * most; });
    if (hosts.empty()) return;
    found.push_back(
        fmt::format("ranks on {} have much less {} than others, and hold all to that; ask for like nodes "
                    "that no other job "
                    "uses, with the same --ntasks-per-node",
                    hosts, what));
  };
  check("CPU", &RankCheckup::threads);
  check("memory", &RankCheckup::memory_bytes);
  check("free GPU memory", &RankCheckup::gpu_free_bytes);
}

void diagnose_network(const SumSeconds& seconds, Texts& found) {
  const auto is_slow = [](const std::vector<double>& times) {
    return !times.empty() &&
           (times.front() > slow_latency_seconds ||
            static_cast<double>(timed_sum_bytes.back()) / times.back() < slow_bytes_per_second);
  };
  if (is_slow(seconds.mpi)) {
    found.emplace_back(
        "sums over MPI are slow; check that MPI uses the fast network (Open MPI: --mca pml ucx) and that the "
        "cores "
        "are free, or send less with run.ranks_per_fit: auto");
  }
  if (is_slow(seconds.nccl)) {
    found.emplace_back(
        "sums over NCCL are slow; NCCL_DEBUG=INFO shows its network, which NCCL_IB_HCA or NCCL_SOCKET_IFNAME "
        "chooses");
  }
}

}  // namespace

std::string ranks_text(Ranks ranks) { return resources_text(ranks) + "\n" + versions_text(ranks); }

std::string network_text(const SumSeconds& seconds) {
  TextTable table = {{"allreduce"}};
  for (const int64_t bytes : timed_sum_bytes) table.push_back({bytes_text(bytes)});
  const auto add_columns = [&](const char* name, const std::vector<double>& times) {
    if (times.empty()) return;
    table[0].insert(table[0].end(), {fmt::format("{} time", name), "bandwidth"});
    for (size_t i = 0; i < times.size(); ++i) {
      const double bytes_per_second = static_cast<double>(timed_sum_bytes.at(i)) / times[i];
      table[i + 1].push_back(times[i] < 1e-3 ? fmt::format("{:.1f} us", times[i] * 1e6)
                                             : fmt::format("{:.1f} ms", times[i] * 1e3));
      table[i + 1].push_back(i == 0 ? "" : fmt::format("{:.2f} GB/s", bytes_per_second / 1e9));
    }
  };
  add_columns("MPI", seconds.mpi);
  add_columns("NCCL", seconds.nccl);
  return table_text(table, 1);
}

std::vector<std::string> diagnose(Ranks ranks, const SumSeconds& seconds) {
  Texts found;
  const std::string crowded =
      hosts_where(ranks, [](const RankCheckup& rank) { return rank.node_ranks > rank.node_cores; });
  if (!crowded.empty()) {
    found.push_back(fmt::format(
        "there are more ranks than cores on {}, so they take turns; start fewer, or ask for more cores",
        crowded));
  }
  diagnose_balance(ranks, found);
  diagnose_versions(ranks, found);
  if (crowded.empty()) diagnose_network(seconds, found);
  return found;
}

}  // namespace coppice
