// Writes one HDF5 table from all ranks at once.
#pragma once

#include <filesystem>

#include "io/convert/rounds.h"
#include "io/convert/stored_table.h"

namespace coppice {

// This rank's share of some members' rows.
struct WritePass {
  std::vector<RowRange> tasks;
  int64_t lane_rows = 1;
  std::function<void(const LaneRows&, std::vector<StoredSlice>&)> encode;  // adds slices
};

// Collective. `path` is on this rank's disk. The ranks that find rank 0's file there write through MPI-IO,
// and the others send them their slices. The file appears whole or not at all, and its size is returned.
// Throws InputError or Stopped on all ranks, and a failure of HDF5 on rank 0 alone.
int64_t write_table_in_parallel(const Rounds& rounds, const std::filesystem::path& path, int64_t rows,
                                std::span<const StoredMember> members, std::span<const WritePass> passes);

}  // namespace coppice
