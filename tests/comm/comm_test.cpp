// Each collective against its definition, on small messages and on those of several pieces.
#include "comm/comm.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <numeric>
#include <set>
#include <thread>

#include "base/error.h"
#include "comm/bytes.h"
#include "comm/merge.h"
#include "comm/mpi/mpi_comm.h"
#include "comm/narrow.h"
#include "comm/views.h"

namespace coppice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;
using testing::ThrowsMessage;

constexpr size_t several_pieces = (size_t{9} << 20) + 24;

// The period is no power of two, so a piece in the wrong place shows.
Bytes pattern(size_t size, int seed) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>((i + seed) % 251);
  return bytes;
}

TEST(Comm, ReducesValuesBeyond32BitsAndBelowZero) {
  Comm comm = world_comm();
  const int64_t big = int64_t{1} << 50;
  const int64_t ranks = comm.size();
  EXPECT_EQ(comm.sum(big + comm.rank()), ranks * big + ranks * (ranks - 1) / 2);
  EXPECT_EQ(comm.max(comm.rank() - big), ranks - 1 - big);
  EXPECT_EQ(comm.min(1 - comm.rank()), 2 - ranks);
}

TEST(Comm, SumsBuffersOfAnySize) {
  Comm comm = world_comm();
  const int64_t ranks = comm.size();
  for (const size_t size : {size_t{0}, size_t{3}, several_pieces / 8}) {
    std::vector<int64_t> total(size);
    std::iota(total.begin(), total.end(), comm.rank());
    comm.sum(Ints{.data = total.data(), .size = std::ssize(total)});

    int64_t wrong = 0;
    for (int64_t i = 0; i < std::ssize(total); ++i) {
      if (total[i] != ranks * (2 * i + ranks - 1) / 2) ++wrong;
    }
    EXPECT_EQ(wrong, 0) << size;
  }
}

TEST(Comm, SmallSumsAreSentInFewBytes) {
  Comm comm = world_comm();
  std::vector<int64_t> values(100'000, -3);
  comm.sum(values);
  EXPECT_THAT(values, testing::Each(-3 * comm.size()));
  EXPECT_LT(comm.traffic().bytes, 2 * std::ssize(values));
}

TEST(Comm, EachRankGetsTheSumsOfItsOwnRangesAlone) {
  Comm comm = world_comm();
  const int64_t ranks = comm.size();
  constexpr int64_t share = 300'000;  // more than one turn takes
  // Rank 1 has only the last value, which all have.
  std::vector<std::vector<SumRange>> ranges(ranks);
  for (int64_t rank = 0; rank < ranks; ++rank)
    ranges[rank] = {{rank * share, rank == 1 ? 0 : share}, {ranks * share, 1}};
  std::vector<int64_t> values;
  std::vector<int64_t> expected;
  for (int64_t i = 0; i <= ranks * share; ++i) {
    const int64_t unit = (i - 900) * i * (i % 1000);
    const bool is_own = i == ranks * share || (i / share == comm.rank() && comm.rank() != 1);
    values.push_back(unit * (comm.rank() + 1));
    expected.push_back(is_own ? unit * ranks * (ranks + 1) / 2 : values.back());
  }
  comm.sum_ranges(values, ranges);
  EXPECT_EQ(values, expected);
}

TEST(Comm, AMergeUnitesFindingsWithoutHoldingEveryRanksCopy) {
  Comm comm = world_comm();
  std::set<int> found = {-1, comm.rank()};
  const auto packed = [&] {
    ByteWriter writer;
    for (const int value : found) writer.put(value);
    return writer.take();
  };
  const Bytes all = merge_over_ranks(comm, packed, [&](const Bytes& part) {
    for (ByteReader reader(part); !reader.done();) found.insert(reader.get<int>());
  });
  for (int rank = 0; rank < comm.size(); ++rank) found.insert(rank);
  EXPECT_EQ(all, packed());
  EXPECT_LE(comm.traffic().gathered_bytes, std::ssize(all));
}

TEST(Comm, AViewThatRanksShareIsSentOnce) {
  Comm comm = world_comm();
  constexpr int size = 1000;
  const std::vector<SharedView> views = gather_views(comm, pattern(size, comm.rank() % 2));
  ASSERT_EQ(std::ssize(views), std::min(comm.size(), 2));
  for (int first = 0; first < std::ssize(views); ++first) {
    std::vector<int> ranks;
    for (int rank = first; rank < comm.size(); rank += 2) ranks.push_back(rank);
    EXPECT_EQ(views[first].ranks, ranks);
    EXPECT_EQ(views[first].bytes, pattern(size, first));
  }
  EXPECT_LT(comm.traffic().gathered_bytes, 3 * size);
}

TEST(Comm, BroadcastReplacesWhatTheOthersHeld) {
  Comm comm = world_comm();
  const int root = comm.size() - 1;
  for (const size_t size : {size_t{0}, size_t{5}, several_pieces}) {
    Bytes bytes = comm.rank() == root ? pattern(size, 7) : pattern(9, 0);
    comm.broadcast(bytes, root);
    EXPECT_TRUE(bytes == pattern(size, 7)) << size;
  }
  std::string text = comm.is_root() ? std::string("a\0b", 3) : "stale";
  comm.broadcast(text);
  EXPECT_EQ(text, std::string("a\0b", 3));
}

TEST(Comm, GathersUnequalAndEmptyParts) {
  Comm comm = world_comm();
  for (const size_t unit : {size_t{0}, size_t{3}, several_pieces / 2}) {
    const auto part_of = [unit](int rank) { return pattern(unit * ((rank + 1) % 3), rank); };
    const auto parts = comm.all_gather(part_of(comm.rank()));
    ASSERT_EQ(std::ssize(parts), comm.size());
    for (int rank = 0; rank < comm.size(); ++rank) EXPECT_TRUE(parts[rank] == part_of(rank)) << unit;
  }
  std::vector<int> ranks(comm.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  EXPECT_EQ(all_gather_joined(comm, std::vector{comm.rank()}), ranks);
}

TEST(Comm, AllToAllDeliversEachMessageToItsRank) {
  Comm comm = world_comm();
  const auto message = [](int from, int to) {
    return pattern(from == 1 && to == 0 ? several_pieces : (from + 2 * to) % 4, 10 * from + to);
  };
  std::vector<Bytes> out(comm.size());
  for (int to = 0; to < comm.size(); ++to) out[to] = message(comm.rank(), to);
  const auto in = comm.all_to_all(std::move(out));
  for (int from = 0; from < comm.size(); ++from) EXPECT_TRUE(in[from] == message(from, comm.rank())) << from;
}

TEST(Comm, MessagesArriveInOrder) {
  Comm comm = world_comm();
  const std::vector<size_t> sizes = {several_pieces, 0, 2};
  if (!comm.is_root()) {
    for (const size_t size : sizes) comm.send(pattern(size, comm.rank()), 0);
    return;
  }
  for (int from = comm.size() - 1; from > 0; --from) {
    for (const size_t size : sizes) EXPECT_TRUE(comm.receive(from) == pattern(size, from)) << from;
  }
  EXPECT_THROW(comm.send({}, 0), std::logic_error);
}

TEST(Comm, AllRanksThrowTheErrorOfTheLowestThatFailed) {
  Comm comm = world_comm();
  const int first = comm.size() / 2;
  const auto work = [&] {
    if (comm.rank() >= first) throw InputError("{{odd}} file on rank {}", comm.rank());
  };
  EXPECT_THAT([&] { comm.agree(work); },
              ThrowsMessage<InputError>(StrEq("{odd} file on rank " + std::to_string(first))));
  EXPECT_NO_THROW(comm.agree([] {}));
}

TEST(Comm, AWaitEndsAtItsDeadlineAndNamesItsSubject) {
  Comm comm = world_comm();
  int polls = 0;
  comm.wait_until([&] { return ++polls == 3; }, "the third poll");
  EXPECT_EQ(polls, 3);
  comm = Comm::alone();
  comm.set_timeout_seconds(0.03);
  EXPECT_THAT([&] { comm.wait_until([] { return false; }, "the device"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("the device")));
}

TEST(Comm, TeamsKeepTheirOrderAndSumApart) {
  Comm comm = world_comm();
  Comm team = comm.split(comm.rank() % 2);
  EXPECT_EQ(team.rank(), comm.rank() / 2);
  EXPECT_EQ(team.sum(1), (comm.size() + 1 - comm.rank() % 2) / 2);
  EXPECT_EQ(team.max(comm.rank()) % 2, comm.rank() % 2);
}

TEST(Comm, LettersOfAnySizeArriveInEachSendersOrderDespiteOtherTraffic) {
  Comm comm = world_comm().split(0);
  const std::vector<size_t> sizes = {several_pieces, 0, size_t{4} << 20, 5};
  EXPECT_FALSE(comm.take_message());
  comm.barrier();
  for (const size_t size : sizes) comm.post(pattern(size, comm.rank()), 0);
  EXPECT_EQ(comm.sum(1), comm.size());
  std::vector<size_t> taken(comm.size());
  for (size_t left = comm.is_root() ? comm.size() * sizes.size() : 0; left > 0; --left) {
    std::optional<Message> message;
    comm.wait_until([&] { return (message = comm.take_message()).has_value(); }, "a message");
    EXPECT_TRUE(message->bytes == pattern(sizes.at(taken[message->source]++), message->source));
  }
  comm.barrier();
  EXPECT_FALSE(comm.take_message());
}

struct RecordingReducer final : DeviceReducer {
  void sum(Ints values) override { sizes.push_back(values.size); }
  std::vector<int64_t> sizes;
};

TEST(Comm, DeviceSumsGoToTheReducerAndAllTrafficIsCounted) {
  Comm comm = world_comm();
  RecordingReducer reducer;
  comm.set_device_reducer(&reducer);
  comm.sum(Ints{.size = 10, .on_device = true});
  std::vector<int64_t> values(5);
  comm.sum(values);
  const bool lone = comm.size() == 1;
  EXPECT_EQ(reducer.sizes, lone ? std::vector<int64_t>() : std::vector<int64_t>{10});
  EXPECT_EQ(comm.traffic().collectives, lone ? 0 : 2);
  EXPECT_EQ(comm.traffic().bytes, lone ? 0 : 15 * 8);
}

TEST(Comm, ALoneCommunicatorWorksOnAnyThread) {
  std::vector<int64_t> results;
  std::thread([&] {
    Comm comm = Comm::alone();
    comm.barrier();
    results = {comm.size(), comm.same_node().size(), comm.sum(7)};
  }).join();
  EXPECT_THAT(results, ElementsAre(1, 1, 7));
}

TEST(Narrow, ABlockTakesTheFewestBytesThatHoldItsExtremes) {
  using Limits = std::numeric_limits<int64_t>;
  const std::vector<std::pair<int64_t, size_t>> widths = {{0, 0},
                                                          {-1, 1},
                                                          {127, 1},
                                                          {-128, 1},
                                                          {128, 2},
                                                          {-129, 2},
                                                          {32767, 2},
                                                          {-32768, 2},
                                                          {32768, 4},
                                                          {-32769, 4},
                                                          {INT32_MAX, 4},
                                                          {INT32_MIN, 4},
                                                          {INT32_MAX + 1LL, 8},
                                                          {INT32_MIN - 1LL, 8},
                                                          {Limits::max(), 8},
                                                          {Limits::min(), 8}};
  for (const auto& [extreme, width] : widths) {
    std::vector<int64_t> values(narrow_block + 3);
    values[narrow_block - 1] = extreme;
    values.back() = 5;
    Bytes room(most_narrow_bytes<int64_t>(values.size()));
    const std::byte* end = put_narrow(values.size(), [&](size_t i) { return values[i]; }, room.data());
    EXPECT_EQ(end, room.data() + 1 + narrow_block * width + 1 + 3) << extreme;
    std::vector<int64_t> read(values.size());
    EXPECT_EQ(take_narrow(read.size(), room.data(), [&](size_t i, int64_t value) { read[i] = value; }), end);
    EXPECT_EQ(read, values) << extreme;
  }
}

TEST(Bytes, ReadsWhatWasWrittenAndNoMore) {
  ByteWriter writer;
  writer.put(2.5);
  writer.put(std::vector{1, 2, 3});
  writer.put(std::string());
  const Bytes bytes = writer.take();
  ByteReader reader(bytes);
  EXPECT_EQ(reader.get<double>(), 2.5);
  EXPECT_THAT(reader.get<std::vector<int>>(), ElementsAre(1, 2, 3));
  EXPECT_EQ(reader.get<std::string>(), "");
  EXPECT_TRUE(reader.done());
  EXPECT_THROW(reader.get<char>(), std::logic_error);
}

}  // namespace
}  // namespace coppice
