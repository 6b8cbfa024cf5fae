#include "kernels/cpu/cpu_backend.h"

#include <algorithm>

#include "kernels/api/parallel.h"
#include "kernels/cpu/add_trees.h"
#include "kernels/cpu/columns.h"
#include "kernels/cpu/histogram_builder.h"
#include "kernels/cpu/packed_table.h"
#include "kernels/cpu/row_lists.h"
#include "kernels/cpu/scan.h"
#include "kernels/cpu/statistics.h"

namespace coppice {
namespace {

constexpr int64_t gradient_block_rows = 8192;
constexpr int64_t sums_worth_a_thread = 16384;

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Slab& slab, const Capacity& capacity)
      : slab_(slab),
        view_(slab.view()),
        threads_(capacity.threads),
        lists_(slab, capacity),
        pool_(capacity.pool_size),
        by_slot_(capacity.has_room_for_rows_by_slot ? Columns::rows_by_slot(slab) : nullptr),
        builder_(threads_, by_slot_.get()),
        workers_(threads_),
        one_slot_each_(slab.sparse && std::ranges::all_of(slab.features, [](auto f) {
                         return f.slots() <= 1 && !f.categorical;
                       })) {
    for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
      const FeatureBins bins = slab.features[feature];
      if (bins.slots() > 0) every_feature_.push_back({feature, bins.offset});
    }
  }

  void open_fit(FitSlot slot, const FitSpec& spec) override {
    if (slot >= std::ssize(fits_)) fits_.resize(slot + 1);
    FitRows& fit = fits_[slot];
    fit.rows = slab_.rows;
    fit.outputs = static_cast<int>(spec.initial_margins.size());
    fit.labels = spec.labels;
    fit.weights = spec.weights;
    fit.tracked = spec.tracked;
    fit.margins.reserve(fit.rows * fit.outputs);
    parallel_blocks(threads_, fit.rows, 16 * gradient_block_rows, [&](int64_t begin, int64_t end, int) {
      for (int output = 0; output < fit.outputs; ++output)
        std::fill_n(fit.margins.data() + output * fit.rows + begin, end - begin,
                    spec.initial_margins[output]);
    });
    std::ranges::copy(spec.margins, fit.margins.data());
  }

  std::vector<int64_t> gradient_max(std::span<const FitRound> rounds) override {
    std::vector<int64_t> first_result;
    int64_t results = 0;
    for (const FitRound& round : rounds) {
      FitRows& fit = fits_[round.fit];
      fit.predictions.reserve(fit.rows * fit.outputs);
      first_result.push_back(results);
      results += 2 * int64_t{fit.outputs};
    }
    for (Worker& worker : workers_) worker.largest.assign(results, 0);
    const int64_t blocks = divide_up<int64_t>(slab_.rows, gradient_block_rows);
    parallel_for(threads_, blocks * std::ssize(rounds), [&](int64_t task, int worker) {
      const FitRound& round = rounds[task / blocks];
      const int64_t begin = task % blocks * gradient_block_rows;
      coppice::gradient_max(fits_[round.fit], round, begin,
                            std::min<int64_t>(slab_.rows, begin + gradient_block_rows),
                            &workers_[worker].largest[first_result[task / blocks]]);
    });
    std::vector<int64_t> largest(results);
    for (const Worker& worker : workers_) {
      for (int64_t i = 0; i < results; ++i) largest[i] = std::max<int64_t>(largest[i], worker.largest[i]);
    }
    return largest;
  }

  void start_trees(std::span<const TreeSpec> trees) override {
    rules_.clear();
    for (const TreeSpec& tree : trees) rules_.push_back(tree.split);
    std::vector<RootStatistics> roots;
    roots.reserve(trees.size());
    for (const TreeSpec& tree : trees) roots.emplace_back(slab_, fits_[tree.fit], tree);
    lists_.start(std::ssize(trees), [&](TreeSlot tree, int32_t begin, int32_t end, RowStatistic* statistics) {
      roots[tree].fill(begin, end, statistics);
    });
  }

  void adopt_trees(std::span<const SplitRule> rules, const RowPacket& packet) override {
    rules_.assign(rules.begin(), rules.end());
    lists_.adopt(packet);
  }

  Ints build(Step step) override {
    if (step.nodes.empty()) return {pool_.data(), 0};
    tasks_.clear();
    for (const Node& node : step.nodes) tasks_.push_back(summing_task(step, node));
    builder_.build(tasks_);
    const HistOffset first = step.nodes.front().hist;
    return {pool_.data() + first, step.nodes.back().hist + tasks_.back().histogram_size() - first};
  }

  void subtract(std::span<const HistPair> pairs) override { for_each_pair(pairs, subtract_sums); }

  void copy(std::span<const HistPair> pairs) override {
    for_each_pair(pairs, [](const int64_t* from, int64_t* to, int64_t size) { std::copy_n(from, size, to); });
  }

  void request_splits(Step step, std::span<Split> splits, std::span<int64_t> sums) override {
    parallel_for(threads_, std::ssize(step.nodes), [&](int64_t index, int worker) {
      const Node& node = step.nodes[index];
      const SplitRule& rule = step.rules.empty() ? rules_[node.tree] : step.rules[index];
      NodeTask task{
          view_, rule, node, listed(step, node), lists_.segments(node.rows), pool_.data() + node.hist};
      if (rule.is_bounded) task.directions = step.directions.data() + node.list_begin;
      const int64_t size = 2 * int64_t{rule.lanes};
      splits[index] =
          best_split(task, one_slot_each_, workers_[worker].scan, sums.subspan(index * size, size));
    });
  }

  void partition(std::span<const NodeSplit> splits) override { lists_.partition(splits); }

  void add_trees(std::span<const TreeView> trees) override {
    coppice::add_trees(slab_, trees, fits_, threads_);
  }

  std::span<const float> margins(FitSlot slot) override {
    const FitRows& fit = fits_[slot];
    return {fit.margins.data(), static_cast<size_t>(fit.rows * fit.outputs)};
  }

  RowPacket export_rows(std::span<const RowsHandle> nodes) override { return lists_.export_rows(nodes); }

  std::optional<int64_t> local_rows(RowsHandle node) const override { return lists_.rows(node); }

  std::vector<int64_t> count_rows(std::span<const Node> nodes) override {
    std::vector<int64_t> counts(nodes.size());
    std::ranges::transform(nodes, counts.begin(), [&](const Node& node) { return lists_.rows(node.rows); });
    return counts;
  }

  // A histogram's fixed cost follows its bins, and subtraction saves more than half of the rows.
  int64_t from_rows_limit(int lanes, Summed instead_of) const override {
    const int64_t sums_per_feature = int64_t{view_.slots} * lanes / std::max(view_.feature_count, 1);
    // In a sparse row each code takes a search, and a histogram of every feature takes only the stored ones.
    if (slab_.sparse) return instead_of == Summed::every_feature ? 0 : sums_per_feature / 16;
    if (lanes == 2) return sums_per_feature / 4;  // such histograms are mostly scanned in vectors
    return instead_of == Summed::every_feature ? sums_per_feature / 3 : sums_per_feature / 2;
  }

 private:
  struct alignas(128) Worker {
    ScanScratch scan;
    std::vector<int32_t> largest;
  };

  std::span<const ListedFeature> listed(Step step, const Node& node) const {
    if (node.list_size == all_features) return every_feature_;
    return step.lists.subspan(node.list_begin, node.list_size);
  }

  NodeTask summing_task(Step step, const Node& node) const {
    return {view_,
            rules_[node.tree],
            node,
            node.summed == Summed::every_feature ? every_feature_ : listed(step, node),
            lists_.segments(node.rows),
            pool_.data() + node.hist};
  }

  template <class Combine>
  void for_each_pair(std::span<const HistPair> pairs, const Combine& combine) {
    if (pairs.empty()) return;
    const int threads = std::ssize(pairs) * pairs[0].size < sums_worth_a_thread ? 1 : threads_;
    parallel_for(threads, std::ssize(pairs), [&](int64_t index, int) {
      combine(pool_.data() + pairs[index].from, pool_.data() + pairs[index].to, pairs[index].size);
    });
  }

  const Slab& slab_;
  SlabView view_;
  int threads_;
  RowLists lists_;
  Buffer<int64_t> pool_;
  std::shared_ptr<const RowsBySlot> by_slot_;
  HistogramBuilder builder_;
  std::vector<Worker> workers_;
  bool one_slot_each_;
  std::vector<ListedFeature> every_feature_;
  std::vector<FitRows> fits_;
  std::vector<SplitRule> rules_;
  std::vector<NodeTask> tasks_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Slab& slab, const Capacity& capacity) {
  return std::make_unique<CpuBackend>(slab, capacity);
}

}  // namespace coppice
