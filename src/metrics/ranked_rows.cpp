#include "metrics/ranked_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "comm/bytes.h"
#include "kernels/api/parallel.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

static_assert(sizeof(RankedRow) == 12);

constexpr size_t samples_per_rank = 256;
constexpr size_t max_digit_bits = 11;
constexpr size_t small_bucket = 16;  // insertion sort is quicker up to here

struct Sample {
  uint64_t key;
  uint64_t rows;  // of its rank: it stands for that many rows / samples_per_rank
};

void insertion_sort(std::span<RankedRow> rows) {
  for (size_t next = 1; next < rows.size(); ++next) {
    const RankedRow row = rows[next];
    size_t place = next;
    for (; place > 0 && row.key() < rows[place - 1].key(); --place) rows[place] = rows[place - 1];
    rows[place] = row;
  }
}

// One step of a radix sort from the top. The digit is taken from the range that the keys really span, so
// shared leading bits cost no pass, and neither does a run of ties.
class Buckets {
 public:
  Buckets(std::span<RankedRow> rows, std::span<RankedRow> spare) {
    uint64_t lowest = ~uint64_t{0};
    uint64_t highest = 0;
    for (const RankedRow& row : rows) {
      lowest = smaller(lowest, row.key());
      highest = larger(highest, row.key());
    }
    if (lowest >= highest) return;
    const size_t digit_bits = std::min<size_t>(max_digit_bits, std::bit_width(rows.size()) + 1);
    const size_t shift = std::bit_width((highest - lowest) >> digit_bits);
    const auto digit = [=](const RankedRow& row) { return (row.key() - lowest) >> shift; };

    count_ = ((highest - lowest) >> shift) + 1;
    const std::span next = std::span(ends_).first(count_);
    std::ranges::fill(next, 0);
    for (const RankedRow& row : rows) ++next[digit(row)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (const RankedRow& row : rows) spare[next[digit(row)]++] = row;
    std::ranges::copy(spare, rows.begin());
  }

  size_t count() const { return count_; }  // none if all rows are tied

  std::span<RankedRow> part(std::span<RankedRow> rows, size_t bucket) const {
    const size_t begin = bucket > 0 ? ends_[bucket - 1] : 0;
    return rows.subspan(begin, ends_[bucket] - begin);
  }

 private:
  size_t count_ = 0;
  std::array<size_t, size_t{1} << max_digit_bits> ends_;
};

// Leaves no row more than `small_bucket` places from where it belongs.
// Each level uses up at least six bits of the key.
void sort_roughly(std::span<RankedRow> rows, std::span<RankedRow> spare) {
  const Buckets buckets(rows, spare);
  for (size_t bucket = 0; bucket < buckets.count(); ++bucket) {
    const std::span part = buckets.part(rows, bucket);
    if (part.size() > small_bucket) sort_roughly(part, buckets.part(spare, bucket));
  }
}

}  // namespace

Segments::Segments(Comm& comm, std::span<const RankedRow> rows) : splitters_(comm.size() - 1) {
  if (splitters_.empty()) return;
  std::vector<Sample> mine(rows.empty() ? 0 : samples_per_rank);
  for (size_t i = 0; i < mine.size(); ++i) {
    mine[i] = {rows[derive_key(comm.rank(), i) % rows.size()].key(), rows.size()};
  }
  std::vector<Sample> samples = all_gather_joined(comm, mine);
  std::ranges::sort(samples, {}, &Sample::key);

  uint64_t total = 0;
  for (const Sample& sample : samples) total += sample.rows;
  const uint64_t share = total / comm.size();
  uint64_t passed = 0;
  size_t next = 0;
  for (const Sample& sample : samples) {
    passed += sample.rows;
    while (next < splitters_.size() && passed >= (next + 1) * share) splitters_[next++] = sample.key;
  }
}

std::vector<RankedRow> Segments::exchange(Comm& comm, std::vector<RankedRow> rows) const {
  if (splitters_.empty()) return rows;
  std::vector<size_t> bytes(count());
  for (const RankedRow& row : rows) bytes[of(row)] += sizeof row;
  std::vector<Bytes> messages(comm.size());
  for (size_t rank = 0; rank < messages.size(); ++rank) messages[rank].resize(bytes[2 * rank]);
  for (const RankedRow& row : rows) {
    const size_t segment = of(row);
    if (segment % 2 != 0) continue;
    bytes[segment] -= sizeof row;
    std::memcpy(&messages[segment / 2][bytes[segment]], &row, sizeof row);
  }
  rows = std::vector<RankedRow>();  // at most two copies of the rows exist at a time

  const std::vector<Bytes> received = comm.all_to_all(std::move(messages));
  size_t total = 0;
  for (const Bytes& message : received) total += message.size();
  rows.resize(total / sizeof(RankedRow));
  auto end = std::as_writable_bytes(std::span(rows)).begin();
  for (const Bytes& message : received) end = std::ranges::copy(message, end).out;
  return rows;
}

void sort_by_key(int threads, std::span<RankedRow> rows) {
  std::vector<RankedRow> spare(rows.size());
  const Buckets buckets(rows, spare);
  parallel_for(threads, static_cast<int64_t>(buckets.count()), [&](int64_t bucket, int) {
    const std::span part = buckets.part(rows, bucket);
    if (part.size() > small_bucket) sort_roughly(part, buckets.part(spare, bucket));
    insertion_sort(part);
  });
}

}  // namespace coppice
