#include "scheduler/tree_store.h"

#include <algorithm>
#include <cstring>

namespace coppice {
namespace {

// In the checkpoint, each piece follows one of these.
struct PieceHeader {
  uint64_t offset = 0;
  uint64_t size = 0;
  double seconds = 0;
};

size_t footprint_of(const RoundsPiece& piece) { return piece.bytes.size() + 4 * sizeof(RoundsPiece); }

// In place, because a forest can be large. A piece that would leave a gap is passed over.
void join_pieces(RoundsPiece& saved) {
  Bytes& bytes = saved.bytes;
  size_t joined = 0;
  for (size_t at = 0; bytes.size() - at >= sizeof(PieceHeader);) {
    const auto header = ByteReader(std::span(bytes).subspan(at)).get<PieceHeader>();
    at += sizeof(PieceHeader);
    if (header.size > bytes.size() - at) break;
    if (header.offset <= joined) {
      std::memmove(bytes.data() + header.offset, bytes.data() + at, header.size);
      joined = header.offset + header.size;
      saved.seconds = header.seconds;
    }
    at += header.size;
  }
  bytes.resize(joined);
}

}  // namespace

void TreeStore::append(const RoundsPiece& piece) {
  if (piece.offset == 0) checkpoint_.forget(piece.key);
  const PieceHeader header{piece.offset, piece.bytes.size(), piece.seconds};
  Bytes framed(sizeof header + piece.bytes.size());
  std::memcpy(framed.data(), &header, sizeof header);
  std::ranges::copy(piece.bytes, framed.begin() + sizeof header);
  checkpoint_.append(piece.key, framed);
}

void TreeStore::drop(Held::iterator fit) {
  for (const RoundsPiece& piece : fit->second) held_bytes_ -= footprint_of(piece);
  held_.erase(fit);
}

void TreeStore::write_out(Held::iterator fit) {
  for (const RoundsPiece& piece : fit->second) append(piece);
  drop(fit);
}

void TreeStore::write(const RoundsPiece& piece) {
  if (const auto earlier = held_.find(piece.key); earlier != held_.end()) write_out(earlier);
  append(piece);
}

void TreeStore::hold(RoundsPiece piece) {
  if (piece.bytes.size() > most_held_bytes_ / 8) {
    write(piece);
    return;
  }
  piece.bytes.shrink_to_fit();
  held_bytes_ += footprint_of(piece);
  std::vector<RoundsPiece>& pieces = held_[piece.key];
  pieces.push_back(std::move(piece));
  if (held_bytes_ <= most_held_bytes_) return;
  for (const Held::iterator fit : costliest_first()) {
    if (held_bytes_ > most_held_bytes_ / 2) write_out(fit);
  }
}

RoundsPiece TreeStore::load(const std::string& key) {
  RoundsPiece saved{.key = key, .bytes = checkpoint_.load(key)};
  join_pieces(saved);
  const auto held = held_.find(key);
  if (held == held_.end()) return saved;
  for (const RoundsPiece& piece : held->second) {
    if (piece.offset > saved.bytes.size()) continue;
    saved.bytes.resize(piece.offset);
    saved.bytes.insert(saved.bytes.end(), piece.bytes.begin(), piece.bytes.end());
    saved.seconds = piece.seconds;
  }
  return saved;
}

void TreeStore::forget(const std::string& key) {
  if (const auto held = held_.find(key); held != held_.end()) drop(held);
  checkpoint_.forget(key);
}

void TreeStore::forget_all_but(const std::set<std::string>& keys) {
  for (const Held::iterator fit : costliest_first()) {
    if (!keys.contains(fit->first)) drop(fit);
  }
  checkpoint_.forget_all_but(keys);
}

std::vector<TreeStore::Held::iterator> TreeStore::costliest_first() {
  std::vector<Held::iterator> fits;
  for (auto fit = held_.begin(); fit != held_.end(); ++fit) fits.push_back(fit);
  std::ranges::stable_sort(fits, std::greater(),
                           [](Held::iterator fit) { return fit->second.back().seconds; });
  return fits;
}

void TreeStore::write_costliest(size_t most) {
  std::vector<Held::iterator> fits = costliest_first();
  fits.resize(std::min(fits.size(), most));
  for (const Held::iterator fit : fits) write_out(fit);
}

}  // namespace coppice
