// Sums large buffers over the ranks by messages from each rank to each, in narrow integers.
#pragma once

#include "comm/comm.h"

namespace coppice {

class PackedSums {
 public:
  // One message to and from every other rank. A room may be larger than the message that arrives in it.
  struct Mail {
    std::span<const std::byte> message;
    std::span<std::byte> room;
  };
  using Deliver = std::function<void(std::span<const Mail> by_rank)>;

  PackedSums(int rank, int ranks, Deliver deliver);

  // Collective. As those of Comm.
  void sum(std::span<int64_t> values);
  void sum_ranges(std::span<int64_t> values, std::span<const std::vector<SumRange>> by_rank,
                  int64_t values_per_turn);

 private:
  using RangesOf = std::function<std::span<const SumRange>(int peer)>;

  void trade(std::span<int64_t> values, const RangesOf& sent_to, const RangesOf& added_from);

  int rank_;
  int ranks_;
  Deliver deliver_;
  Bytes buffer_;
};

}  // namespace coppice
