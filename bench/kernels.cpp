// Times each shipped kernel on one CPU thread, and on a GPU if there is one. Each case checks the kernel's
// result before it times it, and the program fails if one is wrong.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <iostream>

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

template <class Work>
bool time_if(bool right, State& state, const Machine& machine, int64_t items, const Work& work) {
  if (!right) return false;
  while (state.KeepRunning()) {
    work();
    machine.wait();
  }
  state.SetItemsProcessed(state.iterations() * items);
  return true;
}

bool same_rows(std::vector<Entry> found, const std::vector<Entry>& expected) {
  std::ranges::sort(found, {}, &Entry::row);
  return std::ranges::equal(found, expected, [](Entry a, Entry b) {
    return a.row == b.row && bits_as<int64_t>(a.statistic) == bits_as<int64_t>(b.statistic);
  });
}

bool gradient_max(State& state, const Machine& machine, Stage& stage) {
  const FitRound round{0, Objective::logistic};
  const auto work = [&] { return stage.backend().gradient_max({&round, 1}); };
  const std::vector<int64_t> at_zero_margin = {magnitude_bits(0.5F), magnitude_bits(0.25F)};
  return time_if(work() == at_zero_margin, state, machine, stage.slab().rows, work);
}

bool start_trees(State& state, const Machine& machine, Stage& stage) {
  const bool right = same_rows(stage.rows_of(stage.descend(0)), stage.plain_root());
  return time_if(right, state, machine, stage.slab().rows, [&] { stage.start_tree(); });
}

Case build(int depth) {
  return [depth](State& state, const Machine& machine, Stage& stage) {
    const Node node = stage.descend(depth);
    const auto work = [&] { return stage.backend().build({{&node, 1}, {}}); };
    const bool right = machine.read(work()) == stage.plain_histogram(node);
    return time_if(right, state, machine, std::ssize(stage.rows_of(node)) * stage.values_per_row(), work);
  };
}

bool copy_and_subtract(State& state, const Machine& machine, Stage& stage) {
  const Node node = stage.descend(6);
  const Ints sums = stage.backend().build({{&node, 1}, {}});
  const HistPair there{0, sums.size, sums.size};
  const HistPair back{sums.size, 0, sums.size};
  const auto work = [&] {
    stage.backend().copy({&there, 1});
    stage.backend().subtract({&back, 1});
  };
  work();
  return time_if(machine.read(sums) == std::vector<int64_t>(sums.size), state, machine, stage.slab().slots(),
                 work);
}

Case best_splits(int depth, Summed summed) {
  return [=](State& state, const Machine& machine, Stage& stage) {
    Node node = stage.descend(depth);
    stage.backend().build({{&node, 1}, {}});
    node.summed = summed;
    const bool right = stage.best_split(node).score == stage.plain_best_score(node);
    return time_if(right, state, machine, stage.slab().slots(), [&] { stage.best_split(node); });
  };
}

bool partition(State& state, const Machine& machine, Stage& stage) {
  const NodeSplit split = stage.halving(0, 0);
  std::vector<Entry> left = stage.plain_root();
  const int64_t rows = std::ssize(left);
  std::erase_if(left,
                [&](Entry entry) { return stage.slab().view().code(entry.row, split.feature) > split.bin; });
  return time_if(same_rows(stage.rows_of(stage.descend(1)), left), state, machine, rows, [&] {
    state.PauseTiming();
    stage.start_tree();
    machine.wait();
    state.ResumeTiming();
    stage.backend().partition({&split, 1});
  });
}

Case add_trees(int depth) {
  return [depth](State& state, const Machine& machine, Stage& stage) {
    const TreeView tree = stage.full_tree(depth);
    const auto work = [&] { stage.backend().add_trees({&tree, 1}); };
    work();
    const bool right =
        std::ranges::all_of(stage.backend().margins(0), [](float margin) { return margin == 1; });
    return time_if(right, state, machine, stage.slab().rows, work);
  };
}

std::vector<Machine> find_machines() {
  std::vector<Machine> machines = {{"cpu", make_cpu_device(), [] {},
                                    [](Ints sums) { return std::vector(sums.data, sums.data + sums.size); }}};
#ifdef COPPICE_WITH_CUDA
  try {
    const auto gpu = std::make_shared<CudaDevice>(visible_gpus()[0].ordinal);
    machines.push_back(
        {"cuda", gpu, [gpu] { gpu->synchronize(); }, [gpu](Ints sums) { return gpu->read(sums); }});
  } catch (const CudaError& error) {
    std::cerr << "No GPU cases: " << error.what() << '\n';
  }
#endif
  return machines;
}

void register_cases(const Machine& machine, bool& all_right) {
  const fixtures::TableShape tall{.rows = 1'000'000, .features = 28, .most_bins = 255, .missing = false};
  const fixtures::TableShape bits{
      .rows = 40'000, .features = 2048, .most_bins = 2, .usual_share = 0.95, .missing = false};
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
          ->UseRealTime()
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
  for (const auto& machine : coppice::bench::find_machines())
    coppice::bench::register_cases(machine, all_right);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();  // they hold the GPU, which must go before CUDA does
  benchmark::Shutdown();
  return all_right ? 0 : 1;
}
