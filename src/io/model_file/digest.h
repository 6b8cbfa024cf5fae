// A short name for what a model predicts.
#pragma once

#include <string>

#include "model/model.h"

namespace coppice {

// 32 hexadecimal digits that depend on the intercept and on each tree's outputs, splits and leaf values.
// Names, cover, gain, bins and the way that leaves share rows of values are left out. Model files record it,
// so it cannot change within a format_version.
std::string model_digest(const Model& model, int threads);

}  // namespace coppice
