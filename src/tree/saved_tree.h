// A grown tree as bytes for a checkpoint. They hold its splits and its leaves' integer sums, so the tree can
// be cut and finished again, and nothing of the schedule that grew it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tree/growing_tree.h"

namespace coppice {

// Saved trees may be joined.
std::vector<std::byte> save_tree(const GrowingTree& tree, const Slab& slab);

// The first saved tree, without looking into it. Empty if it is cut short, damaged or of another version.
std::span<const std::byte> first_saved_tree(std::span<const std::byte> bytes);

// `saved` is from `first_saved_tree`. None unless it is a tree of this slab with the key of `wanted`, and was
// grown at least as far as `wanted` allows.
std::optional<GrowingTree> load_tree(std::span<const std::byte> saved, const Slab& slab,
                                     const GrowthRule& wanted);

}  // namespace coppice
