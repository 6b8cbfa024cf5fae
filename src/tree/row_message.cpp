#include "tree/row_message.h"

#include <array>
#include <cstring>
#include <numeric>

#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// A message is the nodes' row counts, a RowHead per row, and then the rows' bytes as the slab stores them.
struct RowHead {
  RowStatistic statistic;
  int32_t stored;  // sparse slabs only: its number of slots
};

size_t head_bytes(const Slab& slab) { return slab.sparse ? sizeof(RowHead) : sizeof(RowStatistic); }

size_t slot_bytes(const SlabView& slab) {
  return slab.has_short_slots() ? sizeof(uint16_t) : sizeof(uint32_t);
}

std::span<const std::byte> bytes_of_row(const SlabView& slab, int64_t row) {
  if (!slab.sparse)
    return std::as_bytes(std::span(slab.codes + row * slab.feature_count, slab.feature_count));
  const int64_t begin = slab.row_starts[row];
  const int64_t end = slab.row_starts[row + 1];
  if (slab.has_short_slots())
    return std::as_bytes(std::span(slab.short_slots + begin, slab.short_slots + end));
  return std::as_bytes(std::span(slab.long_slots + begin, slab.long_slots + end));
}

template <class T>
void append(std::vector<T>& to, std::span<const std::byte> bytes) {
  const size_t end = to.size();
  to.resize(end + bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(to.data() + end, bytes.data(), bytes.size());
}

void append_rows(Slab& slab, std::span<const std::byte> bytes) {
  if (!slab.sparse) return append(slab.codes, bytes);
  if (slab.view().has_short_slots()) return append(slab.short_slots, bytes);
  append(slab.long_slots, bytes);
}

}  // namespace

int64_t message_bytes_per_row(Comm& comm, const Slab& slab) {
  const size_t stored =
      slab.codes.size() + (slab.short_slots.size() + slab.long_slots.size()) * slot_bytes(slab.view());
  std::array<int64_t, 2> sums = {static_cast<int64_t>(stored), slab.rows};
  comm.sum(sums);
  return static_cast<int64_t>(head_bytes(slab)) + sums[0] / std::max<int64_t>(sums[1], 1);
}

Bytes pack_rows(const Slab& slab, std::span<const int32_t> counts, std::span<const Entry> entries,
                int threads) {
  constexpr int64_t block_rows = 4096;
  constexpr int64_t prefetch_distance = 16;
  const SlabView view = slab.view();
  const size_t head = head_bytes(slab);
  std::vector<size_t> block_starts;
  size_t size = counts.size_bytes() + entries.size() * head;
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    if (i % block_rows == 0) block_starts.push_back(size);
    size += bytes_of_row(view, entries[i].row).size();
  }

  Bytes message(size);
  if (!counts.empty()) std::memcpy(message.data(), counts.data(), counts.size_bytes());
  parallel_blocks(threads, std::ssize(entries), block_rows, [&](int64_t begin, int64_t end, int) {
    std::byte* next = message.data() + block_starts[begin / block_rows];
    for (int64_t i = begin; i < end; ++i) {
      const auto ahead = bytes_of_row(view, entries[std::min(i + prefetch_distance, end - 1)].row);
      __builtin_prefetch(ahead.data());
      __builtin_prefetch(ahead.data() + ahead.size());
      const auto row = bytes_of_row(view, entries[i].row);
      const RowHead row_head{entries[i].statistic, static_cast<int32_t>(row.size() / slot_bytes(view))};
      std::byte* head_at = message.data() + counts.size_bytes() + i * head;
      std::memcpy(head_at, &row_head.statistic, sizeof(RowStatistic));
      if (view.sparse) std::memcpy(head_at, &row_head, sizeof row_head);
      next = std::copy(row.begin(), row.end(), next);
    }
  });
  return message;
}

GuestRows unpack_rows(const Slab& home, size_t nodes, std::span<const Bytes> messages) {
  GuestRows guests{.slab = {.features = home.features, .sparse = home.sparse}};
  Slab& slab = guests.slab;
  std::vector<std::vector<int32_t>> counts(messages.size());
  guests.nodes.counts.resize(nodes);
  size_t message_bytes = 0;
  for (size_t source = 0; source < messages.size(); ++source) {
    append(counts[source], std::span(messages[source]).first(nodes * sizeof(int32_t)));
    for (size_t node = 0; node < nodes; ++node) guests.nodes.counts[node] += counts[source][node];
    message_bytes += messages[source].size();
  }
  std::vector<int64_t> next_entry(nodes + 1);
  std::inclusive_scan(guests.nodes.counts.begin(), guests.nodes.counts.end(), next_entry.begin() + 1,
                      std::plus(), int64_t{0});
  guests.nodes.entries.resize(next_entry.back());
  if (slab.sparse) {
    slab.row_starts.push_back(0);
  } else {
    slab.codes.reserve(message_bytes);
  }

  for (size_t source = 0; source < messages.size(); ++source) {
    auto rest = std::span(messages[source]).subspan(nodes * sizeof(int32_t));
    for (size_t node = 0; node < nodes; ++node) {
      for (int32_t i = 0; i < counts[source][node]; ++i, rest = rest.subspan(head_bytes(home))) {
        RowHead head{};
        std::memcpy(&head.statistic, rest.data(), sizeof(RowStatistic));
        guests.nodes.entries[next_entry[node]++] = {slab.rows++, head.statistic};
        if (!slab.sparse) continue;
        std::memcpy(&head, rest.data(), sizeof head);
        slab.row_starts.push_back(slab.row_starts.back() + head.stored);
      }
    }
    append_rows(slab, rest);
  }
  return guests;
}

}  // namespace coppice
