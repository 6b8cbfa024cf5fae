#include "folds/strata.h"

#include <algorithm>
#include <utility>

#include "comm/bytes.h"

namespace coppice {

Strata::Strata(Comm& comm, const Dataset& data, const RowMask& mask, bool by_class)
    : data_(data), mask_(mask), by_class_(by_class), sizes_(by_class ? data.schema.classes.size() : 1) {
  const std::vector<Piece> mine = local_pieces();
  std::vector<Piece> all = all_gather_joined(comm, mine);
  std::ranges::sort(all, {}, &Piece::global_row);

  auto next_of_mine = mine.begin();
  for (const Piece& piece : all) {
    int64_t& size = sizes_[piece.stratum];
    if (size == 0) by_first_row_.push_back(piece.stratum);
    if (next_of_mine != mine.end() && next_of_mine->global_row == piece.global_row) {
      starts_.push_back({piece.global_row, size, piece.stratum});
      ++next_of_mine;
    }
    size += piece.rows;
  }
}

std::vector<Strata::Piece> Strata::local_pieces() const {
  const Part& part = data_.train;
  std::vector<Piece> pieces;
  std::vector<int32_t> rows_in_piece(sizes_.size());
  size_t first_open = 0;
  for (size_t index = 0; index < part.runs.size(); ++index) {
    const RowRun& run = part.runs[index];
    for (int32_t offset = 0; offset < run.rows; ++offset) {
      if (mask_[run.local_begin + offset] == 0) continue;
      const int stratum = stratum_of(run.local_begin + offset);
      if (rows_in_piece[stratum]++ == 0) pieces.push_back({run.global_begin + offset, stratum, 0});
    }
    if (index + 1 < part.follows_own_run.size() && part.follows_own_run[index + 1]) continue;
    for (; first_open < pieces.size(); ++first_open)
      pieces[first_open].rows = std::exchange(rows_in_piece[pieces[first_open].stratum], 0);
  }
  return pieces;
}

std::vector<KeyedPermutation> shuffles_of(const std::vector<int64_t>& sizes, uint64_t key) {
  std::vector<KeyedPermutation> shuffles;
  shuffles.reserve(sizes.size());
  for (const int64_t size : sizes) shuffles.emplace_back(derive_key(key, shuffles.size()), size);
  return shuffles;
}

}  // namespace coppice
