// Attributes that other programs wrote, which may be absent or of any type. These throw hdf5::Error only if
// the file is damaged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5_api/handle.h"

namespace coppice::hdf5 {

// None unless it is one text.
std::optional<std::string> find_text(const Handle& object, const std::string& name);

// Empty unless it is numbers. For int64_t, uint64_t and double.
template <class Number>
std::vector<Number> find_numbers(const Handle& object, const std::string& name);

}  // namespace coppice::hdf5
