// Which rows of a table a rank holds.
#pragma once

#include "data/table.h"

namespace coppice {

// Consecutive ranks get consecutive, nearly equal shares. A share ends on a chunk boundary if one is near.
RowRange share_of(const Table& table, int rank, int ranks);

// A table and this rank's part of it.
struct Share {
  const Table* table = nullptr;
  RowRange rows;
  int64_t local_begin = 0;  // in the slab

  int64_t local_row(int64_t global_row) const { return local_begin + global_row - rows.begin; }
};

// Calls work(tile, worker) for all of the share's rows, in no fixed order.
void for_each_tile(const Share& share, int threads, const std::function<void(const Tile&, int)>& work);

}  // namespace coppice
