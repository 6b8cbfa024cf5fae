// Times each shipped kernel on one CPU thread, and on a GPU if there is one. Each case checks the kernel's
// result before it times it, and the program fails if one is wrong. It prints the bytes that the kernel
// cannot avoid moving, in a second, as a share of what a plain copy moves.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>

#include "base/stopwatch.h"
#include "kernels/api/cpu_tiles.h"
#include "kernels/cpu/cpu_device.h"
#include "stage.h"
#ifdef COPPICE_WITH_CUDA
#include "kernels/cuda/cuda_device.h"
#endif

namespace coppice::bench {
namespace {

using benchmark::State;

// Each returns whether the kernel was right, and counts rows, values or bins as its items.
using Case = std::function<bool(State&, const Machine&, Stage&)>;

constexpr int64_t entry_bytes = sizeof(Entry);
constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t sum_bytes = sizeof(int64_t);

struct Load {
  int64_t items;
  int64_t bytes;
};

double seconds_of(const std::function<void()>& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

bool time_if(
    bool right, State& state, const Machine& machine, Load load, const std::function<void()>& work,
    const std::function<void()>& set_up = [] {}) {
  if (!right) return false;
  double all_seconds = 0;
  while (state.KeepRunning()) {
    set_up();
    machine.wait();
    const double seconds = seconds_of([&] {
      work();
      machine.wait();
    });
    state.SetIterationTime(seconds);
    all_seconds += seconds;
  }
  state.SetItemsProcessed(state.iterations() * load.items);
  const double bytes_per_second = static_cast<double>(state.iterations() * load.bytes) / all_seconds;
  state.SetLabel(std::to_string(std::lround(100 * bytes_per_second / machine.bytes_per_second)) + " % of " +
                 std::to_string(std::lround(machine.bytes_per_second / 1e9)) + " GB/s");
  return true;
}

bool same_rows(const std::vector<Entry>& found, const std::vector<Entry>& expected, int32_t rows) {
  std::vector<int64_t> by_row(rows);
  for (const Entry& entry : found) by_row[entry.row] = bits_as<int64_t>(entry.statistic);
  return found.size() == expected.size() && std::ranges::all_of(expected, [&](Entry entry) {
           return by_row[entry.row] == bits_as<int64_t>(entry.statistic);
         });
}

bool gradient_max(State& state, const Machine& machine, Stage& stage) {
  const FitRound round{0, id_of<Logistic>};
  const auto work = [&] { return stage.backend().gradient_max({&round, 1}); };
  const std::vector<int64_t> at_zero_margin = {magnitude_bits(0.5F), magnitude_bits(0.25F)};
  const int64_t rows = stage.slab().rows;
  return time_if(work() == at_zero_margin, state, machine, {rows, rows * 4 * float_bytes}, work);
}

bool start_trees(State& state, const Machine& machine, Stage& stage) {
  const std::vector<Entry> root = stage.plain_root();
  const int32_t rows = stage.slab().rows;
  const bool right = same_rows(stage.rows_of(stage.descend(0)), root, rows);
  const Load load{rows, 2 * float_bytes * rows + std::ssize(root) * entry_bytes};
  return time_if(right, state, machine, load, [&] { stage.start_tree(); });
}

Case build(int depth) {
  return [depth](State& state, const Machine& machine, Stage& stage) {
    const Node node = stage.descend(depth);
    const auto work = [&] { return stage.backend().build({{&node, 1}, {}}); };
    const bool right = machine.read(work()) == stage.plain_histogram(node);
    const int64_t rows = std::ssize(stage.rows_of(node));
    return time_if(right, state, machine,
                   {rows * stage.values_per_row(), rows * (entry_bytes + stage.bytes_per_row())}, work);
  };
}

bool copy_and_subtract(State& state, const Machine& machine, Stage& stage) {
  const Node node = stage.descend(6);
  const Ints first = stage.backend().build({{&node, 1}, {}});
  std::vector<HistPair> there;
  std::vector<HistPair> back;
  for (const Node& replica : stage.replicas(node, machine.nodes)) {
    there.push_back({replica.hist, replica.hist + machine.nodes * first.size, first.size});
    back.push_back({there.back().to, replica.hist, first.size});
  }
  const auto work = [&] {
    stage.backend().copy(there);
    stage.backend().subtract(back);
  };
  work();
  return time_if(machine.read(first) == std::vector<int64_t>(first.size), state, machine,
                 {int64_t{machine.nodes} * node.slots, 5 * sum_bytes * machine.nodes * first.size}, work);
}

Case best_splits(int depth, Summed summed) {
  return [=](State& state, const Machine& machine, Stage& stage) {
    const Node node = stage.descend(depth);
    std::vector<Node> nodes = stage.replicas(node, machine.nodes);
    for (Node& replica : nodes) replica.summed = summed;
    const bool right = stage.best_split(nodes).score == stage.plain_best_score(node);
    const int64_t bytes = summed == Summed::from_rows
                              ? std::ssize(stage.rows_of(node)) * (entry_bytes + stage.bytes_per_row())
                              : stage.histogram_size() * sum_bytes;
    return time_if(right, state, machine, {int64_t{machine.nodes} * node.slots, machine.nodes * bytes},
                   [&] { stage.best_split(nodes); });
  };
}

bool partition(State& state, const Machine& machine, Stage& stage) {
  const NodeSplit split = stage.halving(0, 0);
  std::vector<Entry> left = stage.plain_root();
  const int64_t rows = std::ssize(left);
  std::erase_if(left,
                [&](Entry entry) { return stage.slab().view().code(entry.row, split.feature) > split.bin; });
  return time_if(
      same_rows(stage.rows_of(stage.descend(1)), left, stage.slab().rows), state, machine,
      {rows, rows * (2 * entry_bytes + 1)}, [&] { stage.backend().partition({&split, 1}); },
      [&] { stage.start_tree(); });
}

Case add_trees(int depth) {
  return [depth](State& state, const Machine& machine, Stage& stage) {
    const TreeView tree = stage.full_tree(depth);
    const auto work = [&] { stage.backend().add_trees({&tree, 1}); };
    work();
    const bool right =
        std::ranges::all_of(stage.backend().margins(0), [](float margin) { return margin == 1; });
    const int64_t rows = stage.slab().rows;
    return time_if(right, state, machine, {rows, rows * (2 * float_bytes + depth)}, work);
  };
}

// What bounds a histogram on a CPU: adds to scattered cells, with the cells and codes in the L1 cache.
void histogram_ceiling(State& state) {
  constexpr int features = 8;
  std::vector<uint64_t> rows(1024);
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = mix64(row + 1);
  std::vector<int64_t> tables(size_t{features} * table_stride);
  while (state.KeepRunning()) {
    int64_t* cells = tables.data();
    for (const uint64_t codes : rows) {
#pragma GCC unroll 8
      for (int feature = 0; feature < features; ++feature)
        cells[feature * table_stride + static_cast<uint8_t>(codes >> (8 * feature))] += 1;
    }
    benchmark::DoNotOptimize(cells);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * features * std::ssize(rows));
}

// `copy` reads and writes `bytes` each.
double bandwidth_of(int64_t bytes, const std::function<void()>& copy) {
  double seconds = seconds_of(copy);
  for (int turn = 0; turn < 4; ++turn) seconds = std::min(seconds, seconds_of(copy));
  return 2 * static_cast<double>(bytes) / seconds;
}

double host_bandwidth() {
  constexpr int64_t bytes = int64_t{256} << 20U;
  std::vector<std::byte> both(2 * bytes);
  return bandwidth_of(bytes, [&] {
    std::memcpy(both.data(), both.data() + bytes, bytes);
    benchmark::DoNotOptimize(both.data());
  });
}

std::vector<Machine> find_machines() {
  std::vector<Machine> machines = {{"cpu", make_cpu_device(), [] {},
                                    [](Ints sums) { return std::vector(sums.data, sums.data + sums.size); },
                                    host_bandwidth(), 1'000'000}};
#ifdef COPPICE_WITH_CUDA
  try {
    const auto gpu = std::make_shared<CudaDevice>(visible_gpus()[0].ordinal);
    constexpr int64_t bytes = int64_t{1} << 30U;
    machines.push_back({"cuda", gpu, [gpu] { gpu->synchronize(); },
                        [gpu](Ints sums) { return gpu->read(sums); },
                        bandwidth_of(bytes, [&] { gpu->copy_scratch(bytes); }), 8'000'000, 2048});
  } catch (const CudaError& error) {
    std::cerr << "No GPU cases: " << error.what() << '\n';
  }
#endif
  return machines;
}

void register_cases(const Machine& machine, bool& all_right) {
  const fixtures::TableShape tall{.rows = machine.rows, .features = 28, .most_bins = 255, .missing = false};
  const fixtures::TableShape bits{
      .rows = machine.rows / 25, .features = 2048, .most_bins = 2, .usual_share = 0.95, .missing = false};
  const Scene dense{"dense", tall, false, {.narrow = true, .lambda = 1}};
  const Scene wide{"wide_gradients", tall, false, {.lambda = 1}};
  const Scene forest{"forest", tall, false, {.criterion = Criterion::gini}};
  const Scene sparse{"sparse", bits, true, dense.rule};

  const auto add = [&](const std::string& kernel, const Case& run, std::initializer_list<Scene> scenes) {
    for (const Scene& scene : scenes) {
      const std::string name = machine.name + "/" + kernel + "/" + scene.name;
      benchmark::RegisterBenchmark(name.c_str(),
                                   [=, &all_right](State& state) {
                                     Stage stage(machine, scene);
                                     if (run(state, machine, stage)) return;
                                     all_right = false;
                                     state.SkipWithError("the result is wrong");
                                   })
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond)
          ->Iterations(30);
    }
  };
  add("gradient_max", gradient_max, {dense});
  add("start_trees", start_trees, {dense, forest});
  add("build_root", build(0), {dense, wide, forest, sparse});
  add("build_depth_5", build(5), {dense});
  add("copy_and_subtract", copy_and_subtract, {dense});
  add("best_splits", best_splits(7, Summed::every_feature), {dense, wide, forest, sparse});
  add("best_splits_from_rows", best_splits(14, Summed::from_rows), {dense, forest});
  add("partition", partition, {dense, sparse});
  add("add_trees_depth_6", add_trees(6), {dense, sparse});
  add("add_trees_depth_11", add_trees(11), {dense});
}

}  // namespace
}  // namespace coppice::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  bool all_right = true;
  benchmark::RegisterBenchmark("cpu/build_ceiling", coppice::bench::histogram_ceiling)
      ->Unit(benchmark::kMicrosecond);
  for (const auto& machine : coppice::bench::find_machines())
    coppice::bench::register_cases(machine, all_right);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();  // they hold the GPU, which must go before CUDA does
  benchmark::Shutdown();
  return all_right ? 0 : 1;
}
