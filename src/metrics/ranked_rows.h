// Rows as the ranking scores see them, and the two halves of sorting them over all ranks.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "comm/comm.h"

namespace coppice {

// 12 bytes. Keys ascend as scores descend, and equal scores have equal keys.
class RankedRow {
 public:
  RankedRow() = default;
  RankedRow(double score, bool positive, float weight)
      : key_(bits_as<Words>(key_of(score))),
        weight_and_side_((bits_as<uint32_t>(weight) << 1U) | (positive ? 1U : 0U)) {}

  uint64_t key() const { return bits_as<uint64_t>(key_); }
  size_t side() const { return weight_and_side_ & 1U; }            // 1 for the positive class
  uint32_t weight_bits() const { return weight_and_side_ >> 1U; }  // those of the float

 private:
  using Words = std::array<uint32_t, 2>;  // a uint64_t would pad the row to 16 bytes

  static uint64_t key_of(double score) {
    const auto bits = bits_as<uint64_t>(score + 0.0);  // -0 becomes 0
    return (bits >> 63U) != 0 ? bits : bits ^ 0x7fffffffffffffffULL;
  }

  Words key_;
  uint32_t weight_and_side_;
};

// Splitters cut the keys into segments. Segment 2r is the keys between splitters r - 1 and r, and belongs to
// rank r. Segment 2r + 1 is splitter r itself: its rows are tied, so they are summed where they lie and never
// sent. A key that covers much more than a rank's share of the rows becomes a splitter.
class Segments {
 public:
  // Collective. Picks the splitters from a sample, for segments of about equal size.
  Segments(Comm& comm, std::span<const RankedRow> rows);

  size_t count() const { return 2 * (splitters_.size() + 1); }  // the last is empty

  size_t of(const RankedRow& row) const {
    // A binary search without a branch on the key, which no predictor could guess.
    const uint64_t key = row.key();
    if (splitters_.empty()) return 0;
    size_t first = 0;
    for (size_t size = splitters_.size(); size > 1; size -= size / 2) {
      first += static_cast<size_t>(splitters_[first + size / 2] <= key) * (size / 2);
    }
    return 2 * first + static_cast<size_t>(splitters_[first] <= key) +
           static_cast<size_t>(splitters_[first] < key);
  }

  // Collective. Gives `rows` away, and returns every rank's rows of this rank's segment.
  std::vector<RankedRow> exchange(Comm& comm, std::vector<RankedRow> rows) const;

 private:
  std::vector<uint64_t> splitters_;  // ascending; one fewer than ranks
};

// Tied rows end up in any order.
void sort_by_key(int threads, std::span<RankedRow> rows);

}  // namespace coppice
