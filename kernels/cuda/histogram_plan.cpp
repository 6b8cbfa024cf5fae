#include "kernels/cuda/histogram_plan.h"

#include <algorithm>
#include <ranges>

namespace coppice::cuda {
namespace {

// Each group of a sparse slab reads whole rows. With more slots than this many groups hold, updates are
// spread so thinly that one pass with global atomics is the better way.
constexpr int most_sparse_groups = 4;
constexpr int most_total_copies = 32;

int slot_bytes(int lanes, bool narrow) { return lanes * (narrow ? 4 : 8); }

// `group` has the fields that all groups of the node share.
void add_groups(const ResidentSlab& slab, const Node& node, std::span<const ListedFeature> lists,
                FeatureGroup group, int32_t fitting_slots, std::vector<FeatureGroup>& groups) {
  const int32_t count = group.features.count(slab.view().feature_count);
  const auto slots_before = [&](int32_t position) {
    return position == count ? node.slots
                             : group.features.at(position, lists.data(), slab.features().data()).offset;
  };
  const bool reads_whole_rows = slab.view().sparse && group.features.list_size == all_features;
  group.in_shared = node.slots <= fitting_slots ||
                    (slab.most_codes() <= fitting_slots &&
                     (!reads_whole_rows || node.slots <= most_sparse_groups * fitting_slots));
  int32_t most_slots = node.slots;
  if (group.in_shared && node.slots > fitting_slots) {
    const int32_t even_share = divide_up(node.slots, divide_up(node.slots, fitting_slots));
    most_slots = std::min(fitting_slots, even_share + slab.most_codes() - 1);
  }
  do {
    const auto ends = std::views::iota(group.begin + 1, count + 1);
    const auto past = std::ranges::partition_point(
        ends, [&](int32_t end) { return slots_before(end) - group.first_slot <= most_slots; });
    group.end = group.begin + static_cast<int32_t>(past - ends.begin());
    if (group.end == group.begin && group.end < count)
      throw std::logic_error("a node's features are not packed");
    group.slots = slots_before(group.end) - group.first_slot;
    groups.push_back(group);
    group.begin = group.end;
    group.first_slot += group.slots;
    group.total_slot = -1;
  } while (group.begin < count);
}

}  // namespace

HistogramPlan plan_histograms(const ResidentSlab& slab, std::span<const SplitRule> rules, Step step,
                              int most_shared_bytes) {
  const int lanes = rules.front().lanes;
  HistogramPlan plan;
  plan.total_copies = std::min(most_total_copies, most_shared_bytes / slot_bytes(lanes, false));
  plan.groups.reserve(step.nodes.size());
  for (const Node& node : step.nodes) {
    const SplitRule& rule = rules[node.tree];
    FeatureGroup group{.hist = node.hist,
                       .tree = node.tree,
                       .rows = node.rows,
                       .features = candidates_of(node),
                       .total_slot = node.slots,
                       .narrow = rule.criterion == Criterion::gradient && rule.narrow};
    if (node.summed == Summed::every_feature) group.features.list_size = all_features;
    add_groups(slab, node, step.lists, group, most_shared_bytes / slot_bytes(lanes, group.narrow),
               plan.groups);
  }
  for (const FeatureGroup& group : plan.groups) {
    const size_t slots = std::max(plan.total_copies, group.in_shared ? group.slots : 0);
    plan.shared_bytes = std::max(plan.shared_bytes, slots * slot_bytes(lanes, group.narrow));
  }
  return plan;
}

}  // namespace coppice::cuda
