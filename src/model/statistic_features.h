// From a row's inputs to the features of a model that has category statistics.
#pragma once

#include <span>
#include <vector>

#include "base/schema.h"

namespace coppice {

// `numbered` is [row][input], as TileForm::numbered has it. The result is [row][feature].
std::vector<float> features_from_numbered(const Schema& schema, std::span<const float> numbered);

}  // namespace coppice
