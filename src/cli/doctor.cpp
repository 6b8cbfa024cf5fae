// coppice doctor.
#include <fmt/ranges.h>

#include <set>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/root_rank.h"
#include "comm/bytes.h"
#include "comm/mpi/session.h"
#include "comm/network_check.h"
#include "device/choose_device.h"
#include "device/rank_gpu.h"
#include "io/hdf5_api/handle.h"
#include "io/parquet/parquet_files.h"
#include "io/sql/duckdb.h"
#include "output/console/doctor_report.h"
#include "output/console/wording.h"

namespace coppice {
namespace {

constexpr double timeout_seconds = 120;  // NCCL may take a minute to connect many GPUs

std::string hdf5_version() {
  const hdf5::Lock lock;
  std::array<unsigned, 3> numbers{};
  hdf5::check(H5get_libversion(&numbers[0], &numbers[1], &numbers[2]), "ask HDF5 for its version");
  return fmt::format("{}", fmt::join(numbers, "."));
}

// Collective. Over a node alone, the placement is the node's own, not the least of all.
RankCheckup examine(Comm& world, std::optional<int> threads, const Device* device) {
  Comm node = world.same_node();
  Log unheard;
  const Placement placement = find_placement(node, threads, unheard);
  const CpuList cpus = own_cpus();
  const CpuList node_cpus = all_gather_joined(node, cpus);
  const bool has_gpu = device != nullptr && device->is_gpu();
  const std::optional<std::string> duckdb = find_duckdb();
  return {.host = placement.host,
          .cores = static_cast<int>(cpus.size()),
          .threads = placement.threads,
          .node_ranks = node.size(),
          .node_cores = static_cast<int>(std::set(node_cpus.begin(), node_cpus.end()).size()),
          .memory_bytes = placement.memory_bytes,
          .gpu = has_gpu ? device->description() : "",
          .gpu_free_bytes = has_gpu ? device->free_bytes() : 0,
          .coppice = COPPICE_VERSION,
          .mpi = mpi_library_version(),
          .hdf5 = hdf5_version(),
          .cuda = gpu_library_versions(),
          .arrow = arrow_version().value_or(""),
          .duckdb = duckdb ? duckdb_version(*duckdb) : ""};
}

// Collective.
void test_collectives(Comm& comm, Console& console) {
  const std::vector<std::string> failed = failed_collectives(comm);
  if (!failed.empty()) {
    throw InputError(
        "MPI delivered wrong data in {}; build coppice with another MPI, and tell the cluster's staff",
        fmt::join(failed, ", "));
  }
  console.print("\nThe collectives give the right results.\n");
}

// Collective.
SumSeconds time_network(Comm& comm, Device* device) {
  std::vector<int64_t> zeros(most_timed_values);
  SumSeconds seconds{.mpi =
                         time_sums(comm, [&](int64_t values) { comm.sum(std::span(zeros).first(values)); })};
  if (device != nullptr && device->is_gpu()) {
    const std::unique_ptr<DeviceReducer> link = connect_team(*device, comm);
    seconds.nccl = time_sums(comm, gpu_sum_probe(*link, most_timed_values));
  }
  return seconds;
}

RunSpec run_spec(const DoctorCommand& command) {
  RunSpec run{.collective_timeout_seconds = timeout_seconds};
  if (command.device == "cpu") run.device = DeviceChoice::cpu;
  if (command.device == "cuda") run.device = DeviceChoice::cuda;
  return run;
}

}  // namespace

// Each part is shown as soon as it is known, because the next one may be the one that hangs.
void execute(Comm& comm, const DoctorCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log([&](Log::Level level, const std::string& text) {
    if (level == Log::Level::note) console.log().note(text);
  });
  comm.set_timeout_seconds(timeout_seconds);
  const Placement placement = find_placement(comm, command.threads, log);
  const int64_t nodes = comm.sum(placement.node_rank == 0 ? 1 : 0);
  console.print(fmt::format("coppice {} doctor: {} on {}\n", COPPICE_VERSION,
                            workers_text(comm, placement.threads), count_text(nodes, "node")));

  std::unique_ptr<Device> device;
  std::optional<std::string> refusal;
  try {
    device = choose_device(comm, placement, run_spec(command), log);
  } catch (const InputError& error) {
    refusal = error.what();
  }
  const std::vector<RankCheckup> ranks =
      all_gather_values(comm, examine(comm, command.threads, device.get()));
  if (comm.is_root()) console.print(fmt::format("\n{}", ranks_text(ranks)));

  test_collectives(comm, console);
  const SumSeconds seconds = comm.size() > 1 ? time_network(comm, device.get()) : SumSeconds();
  console.print(comm.size() > 1 ? fmt::format("\n{}\n", network_text(seconds))
                                : "With several ranks, it also times them.\n\n");

  for (const std::string& finding : diagnose(ranks, seconds)) log.warn(finding);
  for (const std::string& warning : log.warnings()) console.log().warn(warning);
  if (refusal) throw InputError("{}", *refusal);
  console.print(log.warnings().empty() ? "Nothing is wrong.\n"
                                       : "Jobs can run here, but see the warnings.\n");
}

}  // namespace coppice
