// The largest data that a job may have.
#pragma once

#include <cstdint>
#include <limits>

namespace coppice {

inline constexpr std::int64_t max_rows = std::int64_t{1} << 40;
inline constexpr std::int64_t max_rows_per_rank = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t max_feature_count = std::int64_t{1} << 22;
inline constexpr std::size_t max_category_count = std::size_t{1} << 24;  // of one feature
inline constexpr std::size_t max_class_count = 1000;

}  // namespace coppice
