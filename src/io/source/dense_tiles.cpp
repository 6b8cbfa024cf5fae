#include "io/source/dense_tiles.h"

namespace coppice {

void as_dense_tiles(const Tile& tile, int64_t features, std::vector<float>& room, const TileSink& sink) {
  if (!tile.is_sparse()) return sink(tile);
  const int64_t step = dense_tile_rows(features);
  for (int64_t begin = 0; begin < tile.rows.size(); begin += step) {
    const int64_t end = std::min(tile.rows.size(), begin + step);
    room.assign((end - begin) * features, 0.0F);
    for (int64_t row = begin; row < end; ++row) {
      float* values = room.data() + (row - begin) * features;
      for (int64_t entry = tile.row_starts[row]; entry < tile.row_starts[row + 1]; ++entry) {
        values[tile.features[entry]] = tile.values[entry];
      }
    }
    sink({{tile.rows.begin + begin, tile.rows.begin + end}, room.data()});
  }
}

}  // namespace coppice
