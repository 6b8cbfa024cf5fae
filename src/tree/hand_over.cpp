#include "tree/hand_over.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <stdexcept>
#include <utility>

#include "kernels/api/parallel.h"
#include "tree/decisions.h"
#include "tree/row_message.h"
#include "tree/saved_tree.h"

namespace coppice {
namespace {

// What one of an owner's threads, or its GPU, receives at a time. It bounds the copies of rows in flight.
constexpr int64_t wave_bytes_per_thread = int64_t{8} << 20;
constexpr int64_t wave_bytes_per_gpu = int64_t{128} << 20;

struct SizedNode {
  OpenNode node;
  int64_t rows;
};

using Shares = std::vector<std::vector<OpenNode>>;  // by owner

// The largest first, each to the owner with the fewest rows.
Shares choose_owners(std::vector<SizedNode> nodes, int ranks) {
  std::ranges::stable_sort(nodes, std::greater(), &SizedNode::rows);
  using Load = std::pair<int64_t, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int rank = 0; rank < ranks; ++rank) loads.emplace(0, rank);
  Shares shares(ranks);
  for (const SizedNode& sized : nodes) {
    const auto [rows, rank] = loads.top();
    loads.pop();
    shares[rank].push_back(sized.node);
    loads.emplace(rows + sized.rows, rank);
  }
  return shares;
}

GuestRows exchange_rows(const Home& home, const Shares& shares) {
  std::vector<RowsHandle> handles;
  for (const auto& share : shares) {
    for (const OpenNode& node : share) handles.push_back(node.rows);
  }
  const RowPacket packet = home.backend.export_rows(handles);
  std::span<const int32_t> counts = packet.counts;
  std::span<const Entry> entries = packet.entries;
  std::vector<Bytes> messages;
  for (const auto& share : shares) {
    const auto share_counts = counts.first(share.size());
    const auto rows = std::accumulate(share_counts.begin(), share_counts.end(), size_t{0});
    messages.push_back(pack_rows(home.slab, share_counts, entries.first(rows), home.plan.threads));
    counts = counts.subspan(share.size());
    entries = entries.subspan(rows);
  }
  return unpack_rows(home.slab, shares[home.comm.rank()].size(), home.comm.all_to_all(std::move(messages)));
}

GrowingTree subtree_at(const GrowingTree& tree, const OpenNode& node) {
  GrowingTree subtree(tree.rule);
  subtree.root_key = node.key;
  subtree.root_depth = node.depth;
  subtree.whole_weight = tree.whole_weight;
  std::ranges::copy(tree.sums_of(node.index), subtree.sums.begin());
  return subtree;
}

// One thread's, or the GPU's.
class Owner {
 public:
  Owner(const Home& home, const Slab& guests, int64_t entries)
      : backend_(home.device.open(guests, {1, entries, home.plan.owner_steps.pool_size()})),
        grower_(*backend_, guests, alone_, home.plan.owner_steps) {}

  void grow(std::span<GrowingTree> subtrees, const RowPacket& rows) {
    std::vector<SplitRule> rules;
    for (const GrowingTree& subtree : subtrees) rules.push_back(subtree.rule.split);
    backend_->adopt_trees(rules, rows);
    grower_.grow(subtrees);
  }

 private:
  Comm alone_ = Comm::alone();
  std::unique_ptr<Backend> backend_;
  Grower grower_;
};

// A GPU takes all the subtrees at once. Threads take them one by one, and each stays in a cache.
void grow_subtrees(const Home& home, const GuestRows& guests, std::span<GrowingTree> subtrees) {
  if (subtrees.empty()) return;
  const auto& [counts, entries] = guests.nodes;
  if (home.device.is_gpu()) return Owner(home, guests.slab, std::ssize(entries)).grow(subtrees, guests.nodes);
  std::vector<int64_t> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), int64_t{0});
  const int64_t largest = std::ranges::max(counts);
  std::vector<std::optional<Owner>> owners(home.plan.threads);
  parallel_for(home.plan.threads, std::ssize(subtrees), [&](int64_t i, int worker) {
    std::optional<Owner>& slot = owners[worker];
    Owner& owner = slot ? *slot : slot.emplace(home, guests.slab, largest);
    const auto first = entries.begin() + starts[i];
    owner.grow(subtrees.subspan(i, 1), {{counts[i]}, {first, first + counts[i]}});
  });
}

void graft(GrowingTree& tree, int32_t at, const GrowingTree& subtree) {
  const auto shift = static_cast<int32_t>(tree.nodes.size()) - 1;
  const auto shifted = [&, sets = static_cast<int32_t>(tree.sets.size())](GrownNode node) {
    if (node.feature >= 0) node.left += shift;
    if (node.set >= 0) node.set += sets;
    return node;
  };
  tree.nodes[at] = shifted(subtree.nodes[0]);
  std::ranges::transform(std::span(subtree.nodes).subspan(1), std::back_inserter(tree.nodes), shifted);
  tree.sums.insert(tree.sums.end(), subtree.sums.begin() + tree.rule.split.lanes, subtree.sums.end());
  tree.sets.insert(tree.sets.end(), subtree.sets.begin(), subtree.sets.end());
}

std::vector<GrowingTree> unpack_subtrees(const Home& home, std::span<const GrowingTree> trees,
                                         std::span<const OpenNode> nodes, std::span<const std::byte> rest) {
  std::vector<GrowingTree> subtrees;
  std::vector<std::span<const std::byte>> saved;
  for (const OpenNode& node : nodes) {
    subtrees.emplace_back(trees[node.tree].rule);
    rest = rest.subspan(saved.emplace_back(first_saved_tree(rest)).size());
  }
  parallel_for(home.plan.threads, std::ssize(nodes), [&](int64_t i, int) {
    std::optional<GrowingTree> subtree = load_tree(saved[i], home.slab, subtrees[i].rule);
    if (!subtree) throw std::runtime_error("a subtree was damaged on its way from its owner");
    subtrees[i] = std::move(*subtree);
  });
  return subtrees;
}

// Subtrees travel as a checkpoint stores them, which leaves out all but the leaves' sums.
void share_subtrees(const Home& home, std::span<GrowingTree> trees, const Shares& shares,
                    std::vector<GrowingTree> own) {
  std::vector<Bytes> packed(own.size());
  parallel_for(home.plan.threads, std::ssize(own),
               [&](int64_t i, int) { packed[i] = save_tree(own[i], home.slab); });
  Bytes mine;
  for (const Bytes& subtree : packed) mine.insert(mine.end(), subtree.begin(), subtree.end());

  const std::vector<Bytes> all = home.comm.all_gather(mine);
  for (int owner = 0; owner < home.comm.size(); ++owner) {
    const std::vector<OpenNode>& nodes = shares[owner];
    const std::vector<GrowingTree> subtrees =
        owner == home.comm.rank() ? std::exchange(own, {}) : unpack_subtrees(home, trees, nodes, all[owner]);
    for (size_t i = 0; i < nodes.size(); ++i) graft(trees[nodes[i].tree], nodes[i].index, subtrees[i]);
  }
}

void run_wave(const Home& home, std::span<GrowingTree> trees, const Shares& shares) {
  std::vector<GrowingTree> subtrees;
  for (const OpenNode& node : shares[home.comm.rank()])
    subtrees.push_back(subtree_at(trees[node.tree], node));
  {
    const GuestRows guests = exchange_rows(home, shares);
    home.comm.agree([&] { grow_subtrees(home, guests, subtrees); });
  }
  share_subtrees(home, trees, shares, std::move(subtrees));
}

}  // namespace

void hand_over(const Home& home, std::span<GrowingTree> trees, std::span<const OpenNode> nodes) {
  const int ranks = home.comm.size();
  const StepLimits& limits = home.plan.steps;
  const int64_t owner_bytes =
      home.device.is_gpu() ? wave_bytes_per_gpu : wave_bytes_per_thread * home.plan.threads;
  // A row may become two nodes, every rank receives the nodes of all owners, and one rank may have to pack
  // the rows of all.
  const int64_t wave_rows = std::min(owner_bytes * ranks / limits.row_bytes,
                                     limits.tree_bytes / (4 * trees[0].node_bytes() + limits.row_bytes));
  while (!nodes.empty()) {
    std::vector<SizedNode> wave;
    for (int64_t rows = 0; !nodes.empty() && rows <= wave_rows; nodes = nodes.subspan(1)) {
      const GrowingTree& tree = trees[nodes[0].tree];
      wave.push_back({nodes[0], estimated_rows(tree.rule, tree.sums_of(nodes[0].index))});
      rows += wave.back().rows;
    }
    run_wave(home, trees, choose_owners(std::move(wave), ranks));
    int64_t bytes = 0;
    for (const GrowingTree& tree : trees) bytes += tree.bytes();
    if (bytes > limits.tree_bytes) refuse_large_trees(trees[0].rule, limits.tree_bytes);
  }
}

}  // namespace coppice
