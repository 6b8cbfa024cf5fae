#include "output/folder/output_folder.h"

#include <gmock/gmock.h>

#include <array>
#include <thread>

#include "base/atomic_file.h"
#include "base/error.h"
#include "files.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Names = std::vector<std::string>;
using Start = OutputFolder::Start;

const Names usual = {"job.yaml", "summary.json"};

class Folder : public testing::Test {
 protected:
  static void stage(const OutputFolder& folder, const std::string& text, const Names& names = usual) {
    for (const std::string& name : names) write_atomically(folder.staged(name), text);
  }

  OutputFolder open(Start start = Start::resume) const { return {out, start}; }

  void run(const std::string& text, const Names& names = usual) const {
    OutputFolder folder = open();
    stage(folder, text, names);
    folder.publish(names);
  }

  void run_and_stop(const std::string& text) const {
    OutputFolder folder = open();
    stage(folder, text);
    folder.publish_so_far(usual);
  }

  std::string refusal(const Names& names = usual) const {
    try {
      open().expect(names);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  ScratchFolder scratch;
  fs::path out = scratch.path() / "runs" / "out";
  Log log;
};

TEST_F(Folder, AnAtomicFileAppearsOnlyWhenCommitted) {
  const fs::path path = scratch.path() / "file";
  write_atomically(path, "old");
  AtomicFile(path).write("given up");
  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(contents_of(path), "old");
  file.commit();
  EXPECT_EQ(contents_of(path), "new");
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("file"));
}

TEST_F(Folder, AJobThatPublishesNothingLeavesNothing) {
  out += "/";
  {
    OutputFolder folder = open();
    stage(folder, "half");
    folder.open_checkpoint({}, log);
  }
  EXPECT_THAT(names_in(scratch.path()), IsEmpty());
}

TEST_F(Folder, EarlierResultsStayUntilTheNewOnesAreReady) {
  run("first");
  OutputFolder folder = open();
  stage(folder, "second");
  EXPECT_EQ(contents_of(out / "summary.json"), "first");
  folder.publish(usual);
  EXPECT_EQ(contents_of(out / "summary.json"), "second");
  EXPECT_EQ(contents_of(out / "previous/summary.json"), "first");
}

TEST_F(Folder, NoFileOfAnEarlierRunStaysBesideThoseOfALaterOne) {
  run("first", {"model.h5", "summary.json"});
  run("second", {"cv_results.csv", "summary.json"});
  EXPECT_THAT(names_in(out), ElementsAre(".coppice", "cv_results.csv", "previous", "summary.json"));
  run("third");
  EXPECT_THAT(names_in(out / "previous"), ElementsAre("cv_results.csv", "summary.json"));
}

TEST_F(Folder, TheUsersOwnJobFileIsNeverReplaced) {
  fs::create_directories(out);
  write_atomically(out / "job.yaml", "mine");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("job.yaml"), HasSubstr("did not write")));
  EXPECT_THAT(names_in(out), ElementsAre("job.yaml"));
}

TEST_F(Folder, AFileThatTheUserEditedIsTheirs) {
  run("first");
  write_atomically(out / "job.yaml", "First");
  EXPECT_THAT(refusal(), HasSubstr("job.yaml', which is not as coppice wrote it"));
}

TEST_F(Folder, TheUsersFilesSurviveRerunsAlsoInPrevious) {
  run("first");
  run("second");
  for (const char* name : {"notes.txt", "history.csv", "previous/model.h5"})
    write_atomically(out / name, "mine");
  run("third");
  for (const char* name : {"notes.txt", "history.csv", "previous/model.h5"})
    EXPECT_EQ(contents_of(out / name), "mine");
  write_atomically(out / "previous/job.yaml", "mine");
  EXPECT_THAT(refusal(), HasSubstr("previous/job.yaml"));
}

TEST_F(Folder, AFileCalledPreviousOrALinkIsInTheWay) {
  run("first");
  write_atomically(out / "previous", "mine");
  EXPECT_THAT(refusal(), HasSubstr("previous', which is not a folder"));
  fs::remove(out / "previous");
  fs::remove(out / "job.yaml");
  fs::create_symlink("nowhere", out / "job.yaml");
  EXPECT_THAT(refusal(), HasSubstr("job.yaml"));
}

TEST_F(Folder, ACopiedFolderIsStillCoppices) {
  run("first");
  fs::copy(out, scratch.path() / "copy", fs::copy_options::recursive);
  out = scratch.path() / "copy";
  EXPECT_EQ(refusal(), "accepted");
}

TEST_F(Folder, AFileThatArrivesDuringTrainingCostsNeitherItNorTheResults) {
  {
    OutputFolder folder = open();
    stage(folder, "result");
    write_atomically(out / "job.yaml", "mine");
    EXPECT_THROW(folder.publish(usual), std::runtime_error);
  }
  EXPECT_EQ(contents_of(out / "job.yaml"), "mine");
  EXPECT_EQ(contents_of(out / "results/summary.json"), "result");
}

TEST_F(Folder, ASecondJobIsRefusedAndDisturbsNothing) {
  OutputFolder first = open();
  stage(first, "first");
  EXPECT_THAT(refusal(), HasSubstr("in use"));
  first.publish(usual);
  EXPECT_EQ(contents_of(out / "summary.json"), "first");
}

TEST_F(Folder, AFolderThatCannotBeMadeIsRefused) {
  write_atomically(scratch.path() / "runs", "a file");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("runs': Not a directory"), HasSubstr("--output")));
}

TEST_F(Folder, StoppedJobsNeverDisplaceFinishedResults) {
  run_and_stop("stopped");
  run("finished");
  EXPECT_EQ(contents_of(out / "previous/summary.json"), "stopped");
  run_and_stop("widened and stopped");
  run_and_stop("stopped again");
  run("widened");
  EXPECT_EQ(contents_of(out / "previous/summary.json"), "finished");
  EXPECT_EQ(contents_of(out / "summary.json"), "widened");
}

TEST_F(Folder, SearchesPublishTheirSubfoldersOneByOne) {
  run("first", {"a b/model.h5", "gone/model.h5", "searches.csv"});
  OutputFolder folder = open();
  for (const Names& names : {Names{"a b/model.h5", "searches.csv"}, Names{"c/model.h5", "searches.csv"}}) {
    stage(folder, names[0], names);
    folder.publish_so_far(names);
  }
  EXPECT_THAT(names_in(out), ElementsAre(".coppice", "a b", "c", "previous", "searches.csv"));
  EXPECT_EQ(contents_of(out / "a b/model.h5"), "a b/model.h5");
  EXPECT_EQ(contents_of(out / "searches.csv"), "c/model.h5");
  for (const char* name : {"a b/model.h5", "gone/model.h5", "searches.csv"})
    EXPECT_EQ(contents_of(out / "previous" / name), "first");
}

TEST_F(Folder, ASubfolderIsNeverReachedThroughALink) {
  fs::create_directories(out);
  fs::create_directory_symlink(scratch.path(), out / "a");
  EXPECT_THAT(refusal({"a/model.h5"}), HasSubstr("a', which is not a folder"));
}

TEST_F(Folder, ALiveFileIsKeptCurrentUntilTheUserEditsIt) {
  OutputFolder folder = open();
  const auto refresh = [&](const std::string& text) {
    stage(folder, text, {"report.html"});
    folder.refresh("report.html");
    return contents_of(out / "report.html");
  };
  EXPECT_EQ(refresh("early"), "early");
  EXPECT_EQ(refresh("later"), "later");
  write_atomically(out / "report.html", "mine");
  EXPECT_EQ(refresh("last"), "mine");
  EXPECT_THAT(names_in(out), ElementsAre(".coppice", "report.html"));
}

TEST_F(Folder, AFreshStartDiscardsCoppicesFilesAndNoOthers) {
  run("first", {"a/model.h5", "job.yaml", "summary.json"});
  run("second", {"b/model.h5", "job.yaml", "history.csv", "summary.json"});
  open().open_checkpoint({.parts = {{"seed", "1"}}}, log).append("fit", std::vector<std::byte>(5));
  EXPECT_THROW(open().open_checkpoint({.parts = {{"seed", "2"}}}, log), InputError);
  EXPECT_EQ(contents_of(out / "summary.json"), "second");
  for (const char* name : {"history.csv", "checkpoint/journal", "b/notes"})
    write_atomically(out / name, "mine");

  EXPECT_NO_THROW(open(Start::fresh).open_checkpoint({.parts = {{"seed", "2"}}}, log));
  EXPECT_THAT(names_in(out), ElementsAre(".coppice", "b", "checkpoint", "history.csv"));
  EXPECT_THAT(names_in(out / "b"), ElementsAre("notes"));
  EXPECT_THAT(names_in(out / "checkpoint"), ElementsAre("journal"));
}

class Claim : public Folder {
 protected:
  static constexpr ClaimLease quick{.renewal = std::chrono::milliseconds(10), .seconds = 0.1};
  static constexpr ClaimLease endless{.renewal = quick.renewal, .seconds = 1e9};

  fs::path claim_from_another_host() const {
    fs::create_directories(out / ".coppice");
    fs::path claim = out / ".coppice" / "claim node7 1 4242 1 1";
    write_atomically(claim, "0");
    return claim;
  }
};

TEST_F(Claim, AHolderOnAnotherHostKeepsItWhileItRenews) {
  const fs::path claim = claim_from_another_host();
  const Ticker holder(quick.renewal,
                      [&, beat = 0]() mutable { write_atomically(claim, std::to_string(++beat)); });
  EXPECT_THAT([&] { FolderClaim(out, endless); },
              testing::ThrowsMessage<InputError>(HasSubstr("in use by another job (process 4242 on node7)")));
}

TEST_F(Claim, AHolderOnAnotherHostLosesItAfterTheLease) {
  const fs::path claim = claim_from_another_host();
  const FolderClaim next(out, quick);
  EXPECT_FALSE(fs::exists(claim));
}

TEST_F(Claim, OneThatIsLongStaleCostsNoWait) {
  const fs::path claim = claim_from_another_host();
  fs::last_write_time(claim, fs::last_write_time(claim) - std::chrono::hours(1));
  const FolderClaim next(out, endless);
  EXPECT_FALSE(fs::exists(claim));
}

TEST_F(Claim, AJobWhoseClaimWasTakenMayNotWrite) {
  FolderClaim claim(out, {.renewal = std::chrono::hours(1), .seconds = 0});  // as if it had been suspended
  EXPECT_NO_THROW(claim.check());
  for (const std::string& name : names_in(out / ".coppice")) fs::remove(out / ".coppice" / name);
  EXPECT_THAT([&] { claim.check(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("took it over")));
}

TEST_F(Claim, OfJobsThatStartTogetherExactlyOneGetsIt) {
  fs::create_directories(out / ".coppice");
  std::array<std::optional<FolderClaim>, 6> claims;
  std::atomic<size_t> refused = 0;
  {
    std::vector<std::jthread> jobs;
    jobs.reserve(claims.size());
    for (auto& claim : claims) {
      jobs.emplace_back([&] {
        try {
          claim.emplace(out);
        } catch (const InputError&) {
          ++refused;
        }
      });
    }
  }
  EXPECT_EQ(refused, claims.size() - 1);
}

}  // namespace
}  // namespace coppice
