#include "comm/mpi/packed_sums.h"

#include <utility>

#include "comm/narrow.h"

namespace coppice {
namespace {

size_t most_bytes(std::span<const SumRange> ranges) {
  size_t bytes = 0;
  for (const SumRange& range : ranges) bytes += most_narrow_bytes<int64_t>(range.size);
  return bytes;
}

std::span<const std::byte> pack(std::span<const int64_t> values, std::span<const SumRange> ranges,
                                std::byte* to) {
  std::byte* end = to;
  for (const SumRange& range : ranges) {
    end = put_narrow(range.size, [from = values.data() + range.begin](size_t i) { return from[i]; }, end);
  }
  return {to, end};
}

void add(const std::byte* message, std::span<const SumRange> ranges, std::span<int64_t> values) {
  for (const SumRange& range : ranges) {
    message = take_narrow(range.size, message,
                          [to = values.data() + range.begin](size_t i, int64_t value) { to[i] += value; });
  }
}

// The `count` values of the ranges that follow their first `skipped`, or as many as there are.
std::vector<SumRange> slice(std::span<const SumRange> ranges, int64_t skipped, int64_t count) {
  std::vector<SumRange> part;
  int64_t before = 0;
  for (const SumRange& range : ranges) {
    const int64_t begin = std::max<int64_t>(skipped - before, 0);
    const int64_t end = std::min(skipped + count - before, range.size);
    if (begin < end) part.push_back({range.begin + begin, end - begin});
    before += range.size;
  }
  return part;
}

}  // namespace

PackedSums::PackedSums(int rank, int ranks, Deliver deliver)
    : rank_(rank), ranks_(ranks), deliver_(std::move(deliver)) {}

// Each rank sums a part, and then sends it to all. Two ranks send as much without parts, in one round.
void PackedSums::sum(std::span<int64_t> values) {
  const int64_t count = std::ssize(values);
  std::vector<SumRange> parts;
  for (int64_t owner = 0; owner < ranks_; ++owner) {
    const int64_t begin = count * owner / ranks_;
    parts.push_back(ranks_ == 2 ? SumRange{0, count} : SumRange{begin, count * (owner + 1) / ranks_ - begin});
  }
  const auto their_part = [&](int peer) { return std::span(parts).subspan(peer, 1); };
  const auto own_part = [&](int /*peer*/) { return their_part(rank_); };
  trade(values, their_part, own_part);
  if (ranks_ == 2) return;
  std::ranges::fill(values.first(parts[rank_].begin), 0);
  std::ranges::fill(values.subspan(parts[rank_].begin + parts[rank_].size), 0);
  trade(values, own_part, their_part);
}

// In turns, so that the buffer stays small however large the ranges are.
void PackedSums::sum_ranges(std::span<int64_t> values, std::span<const std::vector<SumRange>> by_rank,
                            int64_t values_per_turn) {
  const int64_t each = std::max<int64_t>(values_per_turn / ranks_, 1);
  for (int64_t done = 0;; done += each) {
    std::vector<std::vector<SumRange>> turn;
    for (const std::vector<SumRange>& ranges : by_rank) turn.push_back(slice(ranges, done, each));
    if (std::ranges::all_of(turn, &std::vector<SumRange>::empty)) return;
    trade(
        values, [&](int peer) { return std::span(turn[peer]); },
        [&](int /*peer*/) { return std::span(turn[rank_]); });
  }
}

void PackedSums::trade(std::span<int64_t> values, const RangesOf& sent_to, const RangesOf& added_from) {
  size_t bytes = 0;
  for (int peer = 0; peer < ranks_; ++peer) {
    if (peer != rank_) bytes += most_bytes(sent_to(peer)) + most_bytes(added_from(peer));
  }
  if (buffer_.size() < bytes) buffer_.resize(bytes);

  std::vector<Mail> mail(ranks_);
  std::byte* next = buffer_.data();
  for (int peer = 0; peer < ranks_; ++peer) {
    if (peer == rank_) continue;
    mail[peer].message = pack(values, sent_to(peer), next);
    mail[peer].room = {next + mail[peer].message.size(), most_bytes(added_from(peer))};
    next = std::to_address(mail[peer].room.end());
  }
  deliver_(mail);
  for (int peer = 0; peer < ranks_; ++peer) {
    if (peer != rank_) add(mail[peer].room.data(), added_from(peer), values);
  }
}

}  // namespace coppice
