#include "predict/row_order.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

#include "base/serialize.h"
#include "comm/bytes.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Some consecutive rows of one rank. A piece without any ends the rank's stream.
struct Piece {
  std::vector<int64_t> global_rows;
  RowBatch batch;
  size_t next = 0;  // the first row not yet written

  void serialize(auto& archive) { archive(global_rows, batch); }
};

Piece make_piece(int threads, std::span<const int64_t> global_rows, int64_t first, const BatchMaker& make) {
  const int64_t size = std::ssize(global_rows);
  const int64_t share = divide_up(std::max<int64_t>(size, 1), int64_t{threads});
  std::vector<RowBatch> parts(threads);
  parallel_blocks(threads, size, share, [&](int64_t begin, int64_t end, int) {
    parts[begin / share] = make(first + begin, first + end);
  });
  Piece piece{{global_rows.begin(), global_rows.end()}, std::move(parts[0])};
  for (const RowBatch& part : std::span(parts).subspan(1)) piece.batch.append(part, 0, part.rows());
  return piece;
}

void merge(int ranks, int64_t write_rows, const std::function<Piece(int)>& next_piece_of,
           const BatchSink& write) {
  using Head = std::pair<int64_t, int>;  // a rank's next row, and the rank
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<Piece> pieces(ranks);
  const auto enqueue = [&](int rank) {
    Piece& piece = pieces[rank];
    if (piece.next == piece.global_rows.size()) piece = next_piece_of(rank);
    if (!piece.global_rows.empty()) heads.emplace(piece.global_rows[piece.next], rank);
  };
  for (int rank = 0; rank < ranks; ++rank) enqueue(rank);

  RowBatch merged;
  while (!heads.empty()) {
    const int rank = heads.top().second;
    heads.pop();
    const int64_t limit = heads.empty() ? std::numeric_limits<int64_t>::max() : heads.top().first;
    Piece& piece = pieces[rank];
    const size_t begin = piece.next;
    piece.next = std::ranges::upper_bound(piece.global_rows, limit) - piece.global_rows.begin();
    merged.append(piece.batch, begin, piece.next);
    if (std::cmp_greater_equal(merged.rows(), write_rows)) write(std::exchange(merged, {}));
    enqueue(rank);
  }
  write(merged);
}

}  // namespace

void write_in_row_order(Comm& comm, int threads, std::span<const int64_t> global_rows, int64_t piece_rows,
                        const BatchMaker& make, const BatchSink& write) {
  int64_t made = 0;
  const auto next_own_piece = [&] {
    const int64_t first = std::exchange(made, std::min(made + piece_rows, std::ssize(global_rows)));
    return make_piece(threads, global_rows.subspan(first, made - first), first, make);
  };
  // A piece is sent only when asked for, so that none pile up in MPI's buffers on rank 0.
  if (comm.is_root()) {
    const auto next_piece_of = [&](int rank) {
      if (rank == 0) return next_own_piece();
      comm.send({}, rank);
      return unpack<Piece>(comm.receive(rank));
    };
    merge(comm.size(), piece_rows, next_piece_of, write);
    return;
  }
  for (bool more = true; more;) {
    const Piece piece = next_own_piece();
    const Bytes message = pack(piece);
    comm.receive(0);
    comm.send(message, 0);
    more = !piece.global_rows.empty();
  }
}

}  // namespace coppice
