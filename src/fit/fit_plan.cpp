#include "fit/fit_plan.h"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace coppice {
namespace {

// Each variant has margins of its own, so their number is bounded to keep memory flat.
constexpr size_t most_variants = 16;

// Returns false if the group has no room for another variant.
bool join(FitGroup& group, const Params& params, int64_t candidate) {
  const Variant wanted = Variant::of(params);
  auto found = std::ranges::find_if(group.variants, [&](const Variant& variant) {
    return variant.max_depth == wanted.max_depth && variant.min_samples_split == wanted.min_samples_split;
  });
  if (found == group.variants.end()) {
    if (group.variants.size() == most_variants) return false;
    found = group.variants.insert(found, wanted);
  }
  found->n_estimators = std::max(found->n_estimators, wanted.n_estimators);
  group.milestones.push_back(
      {wanted.n_estimators, static_cast<size_t>(found - group.variants.begin()), candidate});
  return true;
}

// A pass over the rows for each level, and about two more for the gradients and margins.
double round_cost(const FitGroup& group) {
  constexpr int deepest = 24;
  int levels = 0;
  for (const Variant& variant : group.variants) {
    levels = std::max(levels, variant.max_depth == 0 ? deepest : std::min(variant.max_depth, deepest));
  }
  if (group.params.max_leaves > 0) {
    levels = std::min(levels,
                      1 + static_cast<int>(std::bit_width(static_cast<unsigned>(group.params.max_leaves))));
  }
  return 2 + levels;
}

}  // namespace

Params shared_part(Params params, ModelType type) {
  params.n_estimators = 0;
  if (type == ModelType::forest) {
    params.max_depth = 0;
    params.min_samples_split = {};
  }
  return params;
}

std::vector<FitGroup> plan_fits(const Job& job, const Candidates& candidates, int64_t first_number) {
  // There may be a million, so nothing here holds a second copy of their parameters.
  std::vector<FitGroup> groups;
  groups.reserve(candidates.count);
  const auto in_order = [&](size_t left, size_t right) {
    return shared_part(groups[left].params, job.type) < shared_part(groups[right].params, job.type);
  };
  std::set<size_t, decltype(in_order)> open_groups(in_order);
  for (int64_t candidate = first_number; candidate < first_number + candidates.count; ++candidate) {
    const Params& params =
        groups.emplace_back(FitGroup{candidates.at(candidate - first_number).params}).params;
    if (job.run.share_work) {
      const auto open = open_groups.find(groups.size() - 1);
      if (open != open_groups.end() && join(groups[*open], params, candidate)) {
        groups.pop_back();
        continue;
      }
      if (open != open_groups.end()) open_groups.erase(open);
      open_groups.insert(groups.size() - 1);
    }
    join(groups.back(), params, candidate);
  }
  for (FitGroup& group : groups) {
    std::ranges::stable_sort(group.milestones, {}, &Milestone::rounds);
    group.round_cost = round_cost(group);
  }
  std::ranges::sort(groups, {}, [](const FitGroup& group) {
    return std::tuple(group.params.max_bin, -group.round_cost * group.rounds(),
                      group.milestones[0].candidate);
  });
  return groups;
}

std::span<const FitGroup> groups_with(std::span<const FitGroup> groups, int max_bin) {
  return std::ranges::equal_range(groups, max_bin, {},
                                  [](const FitGroup& group) { return group.params.max_bin; });
}

FitGroup group_of(const Params& params, int64_t candidate) {
  FitGroup group{params};
  join(group, group.params, candidate);
  group.round_cost = round_cost(group);
  return group;
}

}  // namespace coppice
