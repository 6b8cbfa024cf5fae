// What a checkpoint gives back after a clean end, and after each way of damaging it; and when a job stops.
#include "checkpoint/checkpoint.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>

#include "../output/files.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/program_output.h"
#include "checkpoint/identity_file.h"
#include "cli/signals.h"
#include "cli/slurm_clock.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

std::span<const std::byte> bytes(std::string_view text) { return std::as_bytes(std::span(text)); }
std::string text(const Bytes& value) { return {reinterpret_cast<const char*>(value.data()), value.size()}; }

void overwrite(const fs::path& path, const std::string& contents) { std::ofstream(path) << contents; }

class Saved : public testing::Test {
 protected:
  Checkpoint open() { return {folder, identity, log}; }

  // The values of a, b and c that are there, joined.
  static std::string records_of(const Checkpoint& checkpoint) {
    std::string found;
    for (const char* key : {"a", "b", "c"}) found += text(checkpoint.find(key).value_or(Bytes()));
    return found;
  }

  void fill() {
    Checkpoint checkpoint = open();
    checkpoint.record("a", bytes("1"));
    checkpoint.record("b", bytes("2"));
    checkpoint.record("c", bytes("3"));
    for (const char* piece : {"one ", "two ", "three"}) checkpoint.append("trees", bytes(piece));
  }

  fs::path trees_file() const {
    std::set<std::string> names = names_in(folder);
    names.erase("identity.coppice");
    names.erase("journal.coppice");
    return folder / *names.begin();
  }

  // Calls `check` with the file cut short at each length, and with a bit flipped in each byte.
  void damage_everywhere(const fs::path& file, const std::function<void(bool is_cut)>& check) {
    const std::string whole = contents_of(file);
    for (size_t at = 0; at < whole.size(); ++at) {
      SCOPED_TRACE(at);
      overwrite(file, whole.substr(0, at));
      check(true);
      std::string flipped = whole;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
      overwrite(file, flipped);
      log = Log();
      check(false);
      EXPECT_THAT(log.warnings(), ElementsAre(HasSubstr("damaged")));
    }
  }

  ScratchFolder scratch;
  fs::path folder = scratch.path() / "checkpoint";
  Identity identity{{{"the data", "0123456789abcdef"}, {"seed", "42"}}};
  Log log;
};

TEST_F(Saved, ValuesOutliveTheProcessAndTheLastCounts) {
  fill();
  open().record("b", bytes("two"));
  open().record("empty", {});
  open().append("trees", bytes("!"));
  Checkpoint checkpoint = open();
  EXPECT_EQ(records_of(checkpoint), "1two3");
  EXPECT_EQ(checkpoint.find("empty"), Bytes());
  EXPECT_EQ(checkpoint.find("trees"), std::nullopt);
  EXPECT_EQ(text(checkpoint.load("trees")), "one two three!");
  EXPECT_THAT(log.warnings(), IsEmpty());
}

TEST_F(Saved, WhatIsForgottenStartsAgain) {
  fill();
  open().forget("trees");
  EXPECT_THAT(names_in(folder), ElementsAre("identity.coppice", "journal.coppice"));
  open().append("trees", bytes("anew"));
  EXPECT_EQ(text(open().load("trees")), "anew");
  open().append("kept", bytes("yes"));
  open().forget_all_but({"kept"});
  EXPECT_EQ(text(open().load("trees")) + text(open().load("kept")) + records_of(open()), "yes123");
}

TEST_F(Saved, DamageToTheJournalCostsOnlyTheRecordsThatItHits) {
  fill();
  damage_everywhere(folder / "journal.coppice", [&](bool is_cut) {
    const std::string found = records_of(open());
    EXPECT_THAT(found, is_cut ? AnyOf("", "1", "12") : AnyOf("23", "13", "12"));
  });
  open().record("c", bytes("again"));
  log = Log();
  EXPECT_EQ(records_of(open()), "12again");
  EXPECT_THAT(log.warnings(), IsEmpty());
}

TEST_F(Saved, AGrowingValueGoesOnFromItsLastWholePiece) {
  fill();
  damage_everywhere(trees_file(), [&](bool /*is_cut*/) {
    const std::string kept = text(open().load("trees"));
    EXPECT_THAT(kept, AnyOf("", "one ", "one two "));
    open().append("trees",
                  bytes("two "));  // as long as a piece that was there, whose successor must not revive
    EXPECT_EQ(text(open().load("trees")), kept + "two ");
  });
}

TEST_F(Saved, WithoutItsIdentityItServesTheSameJobAndNoOther) {
  fill();
  damage_everywhere(folder / "identity.coppice",
                    [&](bool /*is_cut*/) { EXPECT_EQ(records_of(open()), "123"); });
  identity.parts["seed"] = "43";
  EXPECT_EQ(records_of(open()), "");
  EXPECT_THAT(open().load("trees"), IsEmpty());
}

TEST_F(Saved, AnotherJobIsToldWhatDiffers) {
  fill();
  identity.parts["seed"] = "7";
  EXPECT_THAT([&] { open(); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("seed (was 42, now 7)"), HasSubstr("--fresh"),
                                              Not(HasSubstr("the data")))));
  identity.parts = {{"the data", "fedcba9876543210"}};
  EXPECT_THAT([&] { open(); },
              ThrowsMessage<InputError>(HasSubstr("seed (was 42, now none) and in the data;")));
}

TEST_F(Saved, ANewerFormatIsRefusedByName) {
  fill();
  overwrite(folder / "identity.coppice", text(identity_file_bytes(identity, checkpoint_format + 1)));
  EXPECT_THAT([&] { open(); },
              ThrowsMessage<InputError>(HasSubstr(fmt::format("format version {}", checkpoint_format + 1))));
  discard_checkpoint(folder);
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(Saved, AFailedWriteLeavesTheEarlierStateUsable) {
  fill();
  Checkpoint checkpoint = open();
  const std::string large(5000, 'x');
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THROW(checkpoint.record("b", bytes(large)), std::system_error);
  EXPECT_THROW(checkpoint.append("trees", bytes(large)), std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  checkpoint.record("c", bytes("4"));
  checkpoint.append("trees", bytes("!"));
  EXPECT_EQ(records_of(open()), "124");
  EXPECT_EQ(text(open().load("trees")), "one two three!");
}

TEST_F(Saved, NothingIsWrittenWithoutTheClaim) {
  fill();
  Checkpoint checkpoint(folder, identity, log, [] { throw std::runtime_error("taken over"); });
  EXPECT_THROW(checkpoint.record("a", bytes("9")), std::runtime_error);
  EXPECT_THROW(checkpoint.append("trees", bytes("9")), std::runtime_error);
  EXPECT_THROW(checkpoint.forget("trees"), std::runtime_error);
  EXPECT_EQ(records_of(open()) + text(open().load("trees")), "123one two three");
}

TEST_F(Saved, ThreadsRecordSideBySide) {
  constexpr int keys = 20000;
  {
    Checkpoint checkpoint = open();
    parallel_for(4, keys, [&](int64_t key, int) {
      checkpoint.record(std::to_string(key), bytes(std::to_string(-key)));
    });
  }
  const Checkpoint checkpoint = open();
  for (int key = 0; key < keys; ++key)
    ASSERT_EQ(text(checkpoint.find(std::to_string(key)).value()), std::to_string(-key));
}

TEST(SlurmClock, ReadsSqueuesDurations) {
  EXPECT_EQ(parse_slurm_duration("0:59"), 59);
  EXPECT_EQ(parse_slurm_duration("1:02:03"), 3723);
  EXPECT_EQ(parse_slurm_duration("2-00:00:01"), 172801);
  for (const char* word : {"UNLIMITED", "NOT_SET", "INVALID", "", "5", "1:", "1:2:3:4:5"})
    EXPECT_EQ(parse_slurm_duration(word), std::nullopt) << word;
}

TEST(SlurmClock, IgnoresAnEndThatHasPassed) {
  unsetenv("SLURM_JOB_ID");
  setenv("SLURM_JOB_END_TIME", std::to_string(std::time(nullptr) + 3600).c_str(), 1);
  EXPECT_THAT(slurm_seconds_left(), testing::Optional(AllOf(testing::Gt(3000), testing::Le(3600))));
  setenv("SLURM_JOB_END_TIME", "1000", 1);
  EXPECT_EQ(slurm_seconds_left(), std::nullopt);
}

TEST(ProgramOutput, IsNoneForAProgramThatIsMissingFailsOrHangs) {
  EXPECT_EQ(program_output({"echo", "$HOME;", "b"}, 60), "$HOME; b\n");
  EXPECT_EQ(program_output({"coppice-has-no-such-program"}, 60), std::nullopt);
  EXPECT_EQ(program_output({"false"}, 60), std::nullopt);
  EXPECT_EQ(program_output({"sleep", "1000"}, 0.05), std::nullopt);
}

TEST(Stop, ASignalThatCameEarlyIsKeptAndASecondIntEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto interrupt_twice = [] {
    hold_stop_signals();
    std::raise(SIGINT);
    if (process_stop().cause() == StopCause::interrupt) std::fputs("the first was held", stderr);
    std::raise(SIGINT);
  };
  EXPECT_EXIT(interrupt_twice(), testing::KilledBySignal(SIGINT), "the first was held");
  const auto release_after_term = [] {
    hold_stop_signals();
    std::raise(SIGTERM);
    std::fputs("it was held", stderr);
    release_stop_signals();
  };
  EXPECT_EXIT(release_after_term(), testing::KilledBySignal(SIGTERM), "it was held");
}

}  // namespace
}  // namespace coppice
