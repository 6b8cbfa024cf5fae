// Tiles in which every value is written out.
#pragma once

#include <algorithm>

#include "io/source/row_source.h"

namespace coppice {

// So many rows of floats fit the second-level cache beside the bytes that they come from.
inline std::int64_t dense_tile_rows(std::int64_t features) {
  return std::max<std::int64_t>(1, (32 << 10) / std::max<std::int64_t>(1, features));
}

// Passes a dense tile on as it is, and a sparse one as dense tiles that lie in `room`.
void as_dense_tiles(const Tile& tile, std::int64_t features, std::vector<float>& room, const TileSink& sink);

}  // namespace coppice
