#include "device/trial.h"

#include <algorithm>
#include <array>

namespace coppice {
namespace {

struct Leaf {
  TreeSlot tree;
  RowsHandle rows;
  int32_t index;  // in its tree
};

Slab prepared(Device& device, Slab slab) {
  device.prepare(slab, 1);
  return slab;
}

class TrialRun {
 public:
  TrialRun(Device& device, const Trial& trial, const ReadInts& read)
      : trial_(trial),
        read_(read),
        slab_(prepared(device, trial.slab)),
        lanes_(trial.trees.front().split.lanes),
        trees_(trial.trees.size(), {TreeNode{}}),
        sets_(trial.trees.size()) {
    const int64_t trees = std::ssize(trial.trees);
    const int64_t pool_size = ((trees << trial.depth) + 1) * (slab_.slots() + 1) * lanes_;
    backend_ = device.open(slab_, {1, trees * slab_.rows, pool_size});
  }

  Transcript run() {
    open_fits();
    start_round();
    backend_->start_trees(trial_.trees);
    for (TreeSlot tree = 0; tree < std::ssize(trees_); ++tree) leaves_.push_back({tree, tree, 0});
    next_handle_ = static_cast<RowsHandle>(trees_.size());
    RowPacket packet = observe_rows("start_trees");
    for (int depth = 0; depth < trial_.depth; ++depth) {
      partition(find_splits());
      packet = observe_rows("partition");
    }
    add_trees();
    start_round();
    adopt(packet);
    find_splits();
    return std::move(transcript_);
  }

 private:
  std::vector<int64_t>& observe(const char* kernel) {
    return transcript_.emplace_back(Observation{kernel, {}}).bits;
  }

  void observe(const char* kernel, Ints values) {
    observe(kernel) = values.on_device ? read_(values) : std::vector(values.data, values.data + values.size);
  }

  void open_fits() {
    for (const TreeSpec& tree : trial_.trees) fits_ = std::max(fits_, tree.fit + 1);
    for (FitSlot fit = 0; fit < fits_; ++fit) {
      FitSpec spec{{}, trial_.labels, trial_.weights, trial_.tracked};
      for (int k = 0; k < trial_.outputs; ++k)
        spec.initial_margins.push_back(static_cast<float>((fit + k) % 5) / 8);
      backend_->open_fit(fit, spec);
    }
  }

  void start_round() {
    const auto* rule = std::get_if<GradientRule>(&trial_.trees.front().rows);
    if (rule == nullptr) return;
    std::vector<FitRound> rounds(fits_);
    for (FitSlot fit = 0; fit < fits_; ++fit) rounds[fit] = {fit, rule->objective};
    observe("gradient_max") = backend_->gradient_max(rounds);
  }

  RowPacket observe_rows(const char* kernel) {
    std::vector<RowsHandle> handles(leaves_.size());
    std::ranges::transform(leaves_, handles.begin(), &Leaf::rows);
    RowPacket packet = backend_->export_rows(handles);
    std::vector<int64_t>& bits = observe(kernel);
    std::span<Entry> rest = packet.entries;
    for (const int32_t count : packet.counts) {
      const std::span<Entry> entries = rest.first(count);
      std::ranges::sort(entries, {}, &Entry::row);
      bits.push_back(count);
      for (const Entry& entry : entries)
        bits.insert(bits.end(), {entry.row, bits_as<int64_t>(entry.statistic)});
      rest = rest.subspan(count);
    }
    return packet;
  }

  Node describe(const Leaf& leaf, HistOffset hist, std::vector<ListedFeature>& lists) const {
    Node node{leaf.tree,
              leaf.rows,
              hist,
              slab_.slots(),
              static_cast<int32_t>(lists.size()),
              trial_.list_size,
              trial_.summed,
              trial_.first_varying_only};
    if (trial_.list_size == all_features) return node;
    int32_t packed = 0;
    for (int32_t i = 0; i < trial_.list_size; ++i) {
      const int32_t feature = (leaf.rows + trial_.list_size - i) % slab_.feature_count();
      const FeatureBins bins = slab_.features[feature];
      lists.push_back({feature, trial_.summed == Summed::listed_features ? packed : bins.offset});
      packed += bins.slots();
    }
    if (trial_.summed == Summed::listed_features) node.slots = packed;
    return node;
  }

  std::vector<Split> find_splits() {
    std::vector<Node> nodes;
    std::vector<ListedFeature> lists;
    HistOffset end = 0;
    for (const Leaf& leaf : leaves_) {
      nodes.push_back(describe(leaf, end, lists));
      end += int64_t{nodes.back().slots + 1} * lanes_;
    }
    if (trial_.summed != Summed::from_rows) {
      const Ints built = backend_->build({nodes, lists});
      observe("build", built);
      if (trial_.summed == Summed::every_feature) combine(built, nodes.back());
    }
    std::vector<Split> splits(nodes.size());
    std::vector<int64_t> sums(2 * nodes.size() * lanes_);
    backend_->best_splits({nodes, lists}, splits, sums);
    std::vector<int64_t>& bits = observe("best_splits");
    for (const Split& split : splits) {
      bits.insert(bits.end(),
                  {bits_as<int64_t>(split.score), split.feature, split.bin,
                   static_cast<int64_t>(split.missing), split.varies ? 1 : 0, split.categorical ? 1 : 0});
      bits.insert(bits.end(), std::begin(split.right_categories.words),
                  std::end(split.right_categories.words));
    }
    bits.insert(bits.end(), sums.begin(), sums.end());
    return splits;
  }

  // The first histogram less the last, in the room after them.
  void combine(Ints built, const Node& last) {
    const int64_t size = built.size - last.hist;
    backend_->copy(std::array{HistPair{0, built.size, size}});
    backend_->subtract(std::array{HistPair{last.hist, built.size, size}});
    observe("subtract", {built.data + built.size, size, built.on_device, built.stream});
  }

  // A node that cannot be split stays among the leaves, and so outlasts partitions of the others.
  void partition(const std::vector<Split>& splits) {
    std::vector<NodeSplit> partitions;
    std::vector<Leaf> next;
    for (size_t i = 0; i < splits.size(); ++i) {
      const Leaf& leaf = leaves_[i];
      const Split& split = splits[i];
      if (split.feature < 0) {
        next.push_back(leaf);
        continue;
      }
      std::vector<TreeNode>& tree = trees_[leaf.tree];
      const auto left = static_cast<int32_t>(tree.size());
      const bool missing_left = split.missing == MissingSide::left;
      tree[leaf.index] = {.feature = split.feature,
                          .left = left,
                          .bin = split.bin,
                          .missing_left = missing_left,
                          .categorical = split.categorical};
      if (split.categorical) {
        tree[leaf.index].set = static_cast<int32_t>(sets_[leaf.tree].size());
        sets_[leaf.tree].push_back(split.right_categories);
      }
      partitions.push_back({leaf.rows, next_handle_, next_handle_ + 1, split.feature, split.bin, missing_left,
                            split.right_categories});
      for (const int32_t child : {left, left + 1}) {
        tree.push_back({.left = child});
        next.push_back({leaf.tree, next_handle_++, child});
      }
    }
    backend_->partition(partitions);
    leaves_ = std::move(next);
  }

  // The values are inexact, so the order in which they are added shows.
  void add_trees() {
    std::vector<float> values((size_t{2} << trial_.depth) * trial_.outputs + trees_.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(static_cast<int>(i % 23) - 11) / 70;
    std::vector<TreeView> views;
    for (size_t t = 0; t < trees_.size(); ++t) {
      const auto* rule = std::get_if<GradientRule>(&trial_.trees[t].rows);
      const int32_t width = rule != nullptr ? 1 : trial_.outputs;
      views.push_back({trial_.trees[t].fit, rule != nullptr ? rule->output : 0, width, trees_[t],
                       std::span(values).subspan(t, trees_[t].size() * width), sets_[t]});
    }
    backend_->add_trees(views);
    for (FitSlot fit = 0; fit < fits_; ++fit) {
      const std::span<const float> margins = backend_->margins(fit);
      std::vector<int64_t>& bits = observe("add_trees");
      for (size_t i = 0; i < margins.size(); ++i) {
        if (trial_.tracked.empty() || trial_.tracked[i % slab_.rows] != 0)
          bits.push_back(bits_as<int32_t>(margins[i]));
      }
    }
  }

  void adopt(const RowPacket& packet) {
    std::vector<SplitRule> rules;
    for (TreeSlot slot = 0; slot < std::ssize(leaves_); ++slot) {
      rules.push_back(trial_.trees[leaves_[slot].tree].split);
      leaves_[slot] = {slot, slot, 0};
    }
    backend_->adopt_trees(rules, packet);
    observe_rows("adopt_trees");
  }

  const Trial& trial_;
  const ReadInts& read_;
  Slab slab_;
  int lanes_;
  std::unique_ptr<Backend> backend_;
  FitSlot fits_ = 0;
  std::vector<std::vector<TreeNode>> trees_;
  std::vector<std::vector<CodeSet>> sets_;
  std::vector<Leaf> leaves_;
  RowsHandle next_handle_ = 0;
  Transcript transcript_;
};

}  // namespace

Transcript run_trial(Device& device, const Trial& trial, const ReadInts& read) {
  return TrialRun(device, trial, read).run();
}

std::optional<std::string> first_difference(const Transcript& a, const Transcript& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a != a.end()) return in_a->kernel;
  if (in_b != b.end()) return in_b->kernel;
  return std::nullopt;
}

}  // namespace coppice
