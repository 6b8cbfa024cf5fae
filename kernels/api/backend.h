// The kernels that the growing loop calls. A back end may work asynchronously, and never communicates.
// It has read every span that it is given by the time a call returns, except where a comment says otherwise.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernels/api/slab.h"
#include "kernels/api/split_rule.h"
#include "kernels/api/tree_node.h"

namespace coppice {

// Small numbers that the caller chooses and reuses; a back end's tables grow to hold them.
using FitSlot = int32_t;     // a set of margins, and the labels and weights that trees are grown on
using TreeSlot = int32_t;    // a tree's position in the last `start_trees` or `adopt_trees`
using RowsHandle = int32_t;  // a node's local rows; a root's handle is its TreeSlot
using HistOffset = int64_t;  // a position in the histogram pool, in int64s

// Sums that the caller adds up over the ranks, in place.
struct Ints {
  int64_t* data = nullptr;
  int64_t size = 0;
  bool on_device = false;
  void* stream = nullptr;  // on a device: the stream that orders work on them
};

// The spans hold one element per local row, and stay valid while the slot is in use.
struct FitSpec {
  std::vector<float> initial_margins;  // one per output
  std::span<const float> labels;       // a class number or a target
  std::span<const float> weights;      // zero outside the fit; empty if no tree is grown from this slot
  std::span<const uint8_t> tracked;    // the rows whose margins matter; empty: all of them
  std::span<const float> margins;      // [output][row], in place of `initial_margins`; read at once. Or empty
};

struct FitRound {
  FitSlot fit = 0;
  ObjectiveId objective = id_of<SquaredError>;
  LossShape shape = {};
};

struct TreeSpec {
  FitSlot fit = 0;
  std::variant<GradientRule, ForestRule> rows;
  SplitRule split;  // trees that are grown together have the same criterion family and lanes
};

struct ListedFeature {
  int32_t feature = 0;
  int32_t offset = 0;  // its first slot in the node's histogram
};

// Where a node's sums are. A histogram is int64 [slot][lane], with one more slot at the end for the total.
enum class Summed : uint8_t {
  every_feature,    // at FeatureBins::offset, whatever the node's list is; such histograms subtract
  listed_features,  // the node's list alone, packed in its order
  from_rows,        // no histogram: all the node's rows are here, and `request_splits` reads them
};

inline constexpr int32_t all_features = -1;

struct Node {
  TreeSlot tree = 0;
  RowsHandle rows = 0;
  HistOffset hist = 0;
  int32_t slots = 0;                 // of its histogram, without the total
  int32_t list_begin = 0;            // its candidate features are Step::lists[list_begin, + list_size)...
  int32_t list_size = all_features;  // ...or all of them, ascending
  Summed summed = Summed::every_feature;
  bool first_varying_only = false;  // the one candidate is the first listed feature that varies here
};

struct Step {
  std::span<const Node> nodes;
  std::span<const ListedFeature> lists;
  // For `request_splits`. Both are empty, or else they lie beside `nodes` and `lists`. A bounded node has a
  // list.
  std::span<const SplitRule> rules = {};  // in place of the trees'
  std::span<const int8_t> directions = {};
};

// Two histograms of `size` int64s each. Within one call, no two pairs overlap.
struct HistPair {
  HistOffset from = 0;
  HistOffset to = 0;
  int64_t size = 0;
};

enum class MissingSide : uint8_t { right, left, none };  // none: the node's missing bin is empty

// A code is occupied in a node if any of its lanes is non-zero, and a feature varies if two codes are.
// The candidates are, for each feature in list order and each occupied value bin in ascending order: that
// bin and the lower ones on the left, with missing on the right and then, if it is occupied, on the left.
// A categorical feature's are in category_rule.h. The best is the first with the highest `split_score`.
struct Split {
  double score = no_score;
  int32_t feature = -1;  // -1 if no candidate is allowed; then all but `varies` keep their defaults
  uint8_t bin = 0;       // from `recorded_bin`; zero if `categorical`
  MissingSide missing = MissingSide::none;
  bool varies = false;  // forests: whether any listed feature varies. Boosting: always false
  bool categorical = false;
  CodeSet right_categories;  // never the missing code

  bool operator==(const Split&) const = default;
};

// The parent's handle is dead afterwards. The three handles differ from each other and from any in use.
struct NodeSplit {
  RowsHandle parent = 0;
  RowsHandle left = 0;
  RowsHandle right = 0;
  int32_t feature = 0;
  uint8_t bin = 0;
  bool missing_left = false;
  CodeSet right_categories;  // in place of `bin`, if the feature is categorical
};

struct TreeView {
  FitSlot fit = 0;
  int32_t first_output = 0;
  int32_t width = 1;  // outputs per leaf
  std::span<const TreeNode> nodes;
  std::span<const float> values;  // [TreeNode::left of a leaf][width]
  std::span<const CodeSet> sets;
  // A back end may skip this tree's walk, if another among those added with it has its splits and more, and
  // the same tracked rows. This is that one's position. It is not cut from a third.
  int32_t cut_from = -1;
};

// The local rows of several nodes, node after node, in no particular order within one.
struct RowPacket {
  std::vector<int32_t> counts;
  std::vector<Entry> entries;
};

class LossSummer;
class SubtreeGrower;

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // Starts a fit in a slot, reusing the slot's memory.
  virtual void open_fit(FitSlot slot, const FitSpec& spec) = 0;

  // The labels and weights of the slot's FitSpec have changed where they lie.
  virtual void reload_rows(FitSlot /*slot*/, const FitSpec& /*spec*/) {}

  // Starts a boosting round: fixes each fit's predictions, from which the round's trees take their gradients
  // even after `add_trees`. Returns, for each fit and each of its outputs, the largest local `magnitude_bits`
  // of g and then of h. Waits for the device.
  virtual std::vector<int64_t> gradient_max(std::span<const FitRound> fits) = 0;

  // Gives each tree its root's rows and their statistics. Earlier trees and handles are forgotten.
  virtual void start_trees(std::span<const TreeSpec> trees) = 0;

  // The same for trees whose roots' rows are given: one rule for each of the packet's nodes.
  virtual void adopt_trees(std::span<const SplitRule> rules, const RowPacket& packet) = 0;

  // Sums the local rows of the nodes, none of them `from_rows`. Their histograms lie back to back in the
  // pool, in order, and that stretch is returned.
  virtual Ints build(Step step) = 0;

  virtual void subtract(std::span<const HistPair> pairs) = 0;  // to -= from
  virtual void copy(std::span<const HistPair> pairs) = 0;      // to = from

  // Between them, these write each node's best split, and `sums` as [node][total, left child][lane], with
  // zeros for the child if there is no split. The second is the one wait of a step, and does not wait for
  // work that was asked for after the first.
  virtual void request_splits(Step step, std::span<Split> splits, std::span<int64_t> sums) = 0;
  virtual void await_splits(std::span<Split> /*splits*/, std::span<int64_t> /*sums*/) {}

  void best_splits(Step step, std::span<Split> splits, std::span<int64_t> sums) {
    request_splits(step, splits, sums);
    await_splits(splits, sums);
  }

  virtual void partition(std::span<const NodeSplit> splits) = 0;

  // Adds the trees' leaf values to the margins of their fits' tracked rows, in order.
  virtual void add_trees(std::span<const TreeView> trees) = 0;

  // [output][local row], in host memory, until the next call that names this slot. Waits for the device.
  virtual std::span<const float> margins(FitSlot slot) = 0;

  // Null where the margins are in host memory anyway.
  virtual LossSummer* loss_summer() { return nullptr; }

  virtual SubtreeGrower* subtree_grower() { return nullptr; }

  // For handing nodes to their owners. Waits for the device.
  virtual RowPacket export_rows(std::span<const RowsHandle> nodes) = 0;

  // How many local rows a node has, if that is known without waiting.
  virtual std::optional<int64_t> local_rows(RowsHandle node) const = 0;

  // The same for certain. Waits for the device.
  virtual std::vector<int64_t> count_rows(std::span<const Node> nodes) = 0;

  // Up to how many rows `from_rows` beats a histogram of that kind; zero if it is not on offer.
  virtual int64_t from_rows_limit(int lanes, Summed instead_of) const = 0;
};

struct Capacity {
  int threads = 1;
  int64_t entries = 0;    // slab rows times the trees started together, or the entries adopted together
  int64_t pool_size = 0;  // int64s
  bool has_room_for_rows_by_slot = false;  // on a CPU, once for each slab
};

// A rank's CPU cores or its GPU.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual std::string description() const = 0;

  // Once for a slab that many fits will use, before `open`.
  virtual void prepare(Slab& slab, int threads) = 0;

  // The slab outlives the back end. Several may be open at once; on a CPU, in different threads.
  virtual std::unique_ptr<Backend> open(const Slab& slab, const Capacity& capacity) = 0;

  // Of the device's own memory: zero on a CPU.
  virtual int64_t free_bytes() const = 0;
  virtual int64_t peak_bytes() const = 0;
};

}  // namespace coppice
