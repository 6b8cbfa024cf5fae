// A fit's constraints, from the features' names or positions in its parameters.
#pragma once

#include <memory>

#include "base/schema.h"
#include "config/params.h"
#include "model/model.h"
#include "tree/constraints.h"

namespace coppice {

// Null if there are none. Throws InputError for an unknown feature, or a direction on a category.
std::shared_ptr<const FeatureConstraints> constraints_of(const Schema& schema, const Params& params);

// Throws InputError unless each tree of the model that a fit goes on from keeps to the directions.
void check_monotone(const Model& start, std::span<const int8_t> directions);

// For leaves that were refitted after the tree grew. It moves them as growing would have bounded them.
void make_monotone(Tree& tree, std::span<const int8_t> directions);

}  // namespace coppice
