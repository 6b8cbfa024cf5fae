// When a node splits. These depend on a node's sums and depth alone, so all ranks decide alike.
#pragma once

#include "tree/growing_tree.h"

namespace coppice {

// The hessian, or the in-bag weight, in integer steps.
int64_t weight_of(const SplitRule& rule, std::span<const int64_t> sums);

// False if no split of the node could be taken, so that its rows need not be looked at.
bool may_split(const GrowthRule& rule, std::span<const int64_t> sums, int depth);

// Records `split`, and makes the node's two children, if the rules accept it.
bool take_split(
    GrowingTree& tree, int32_t node, const Split& split, std::span<const int64_t> left_sums,
    const SplitRule* node_rule = nullptr);  // that the split was scored by, if it is not the tree's

// Forests: about how many rows a node has over all ranks.
int64_t estimated_rows(const GrowthRule& rule, std::span<const int64_t> sums);

// Throws InputError, naming the parameters that bound a tree's size.
[[noreturn]] void refuse_large_trees(const GrowthRule& rule, int64_t limit_bytes);

}  // namespace coppice
