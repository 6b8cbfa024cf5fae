// Where one thread stands in a text file, so that the next read need not start its piece again.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "io/source/row_source.h"
#include "io/text/text_scan.h"

namespace coppice {

// Tells sources apart, as their addresses cannot: a new source may lie where an old one did.
inline std::uint64_t next_text_source_serial() {
  static std::atomic<std::uint64_t> serial = 0;
  return ++serial;
}

// A Reader has `Block next()`, and a Block has `rows()` and `bytes`.
template <class Reader, class Block>
class PieceCursor {
 public:
  using Open = std::function<std::unique_ptr<Reader>(TextPlace)>;
  // `part` counts from the block's first row, which is row `first_row` of the file.
  using Visit = std::function<void(const Block&, std::int64_t first_row, RowRange part)>;

  // That of `buffers`, if it belongs to the source `serial`, and else a new one in its place.
  static PieceCursor& in(ReadBuffers& buffers, std::uint64_t serial) {
    const auto* known = std::any_cast<std::shared_ptr<PieceCursor>>(&buffers.cursor);
    if (known != nullptr && (*known)->serial_ == serial) return **known;
    PieceCursor& fresh =
        *buffers.cursor.emplace<std::shared_ptr<PieceCursor>>(std::make_shared<PieceCursor>());
    fresh.serial_ = serial;
    return fresh;
  }

  // Returns false if the file ends too soon.
  bool visit(const TextIndex& index, RowRange rows, const Open& open, const Visit& visit) {
    if (rows.size() == 0) return true;
    std::optional<Lane>& slot = lane_for(index.piece_of(rows.begin), rows.begin, open);
    Lane lane = *std::exchange(slot, std::nullopt);  // after an exception, it is gone
    size_t next = 0;
    for (std::int64_t row = lane.first_row; row < rows.end;) {
      if (next == lane.kept.size()) {
        lane.kept_bytes += lane.kept.emplace_back(lane.reader->next()).bytes;
        if (lane.kept.back().rows() == 0) return false;
      }
      const Block& block = lane.kept[next++];
      const RowRange part{std::max<std::int64_t>(rows.begin - row, 0),
                          std::min(rows.end - row, block.rows())};
      if (part.size() > 0) visit(block, row, part);
      row += block.rows();
      if (row <= rows.begin || (row < rows.end && lane.kept_bytes > most_kept_bytes)) {
        for (; next > 0; --next) lane.drop_first();
      }
    }
    slot = std::move(lane);
    return true;
  }

  // The cells of all exact columns are made in one pass, and wait here to be asked for.
  Cells take_cells(std::size_t column, RowRange rows, const std::function<std::vector<Cells>()>& read_all) {
    if (rows != cell_rows_ || column >= cells_.size() || !cells_[column]) {
      cells_.clear();
      for (Cells& cells : read_all()) cells_.emplace_back(std::move(cells));
      cell_rows_ = rows;
    }
    return *std::exchange(cells_.at(column), std::nullopt);
  }

 private:
  static constexpr std::size_t most_kept_bytes = 4 << 20;

  // The blocks of the latest read are kept, if they are few, for a read of other columns of the same rows.
  struct Lane {
    std::unique_ptr<Reader> reader;
    std::int64_t first_row = 0;  // of `kept`
    std::deque<Block> kept;
    std::size_t kept_bytes = 0;

    void drop_first() {
      first_row += kept.front().rows();
      kept_bytes -= kept.front().bytes;
      kept.pop_front();
    }
  };

  std::optional<Lane>& lane_for(const TextPiece& piece, std::int64_t row, const Open& open) {
    std::optional<Lane>* best = nullptr;
    for (std::optional<Lane>& lane : lanes_) {
      if (lane && lane->first_row < piece.first_row) lane.reset();
      if (lane && lane->first_row <= row && (best == nullptr || lane->first_row > (*best)->first_row))
        best = &lane;
    }
    if (best != nullptr) return *best;
    std::optional<Lane>& spare = lanes_[lanes_[0] ? 1 : 0];
    spare = Lane{open(piece.place), piece.first_row};
    return spare;
  }

  std::uint64_t serial_ = 0;
  // Where reads are too long to keep, the features go down the file in one and the cells in the other.
  std::array<std::optional<Lane>, 2> lanes_;
  RowRange cell_rows_;
  std::vector<std::optional<Cells>> cells_;
};

}  // namespace coppice
