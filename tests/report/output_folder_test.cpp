#include "report/output_folder.h"

#include <gmock/gmock.h>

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

class Folder : public testing::Test {
 protected:
  static void stage(const OutputFolder& folder, const std::string& text) {
    for (const std::string& name : folder.names()) write_atomically(folder.staged(name), text);
  }

  void run(const std::string& text,
           const std::vector<std::string>& names = {"job.yaml", "summary.json"}) const {
    OutputFolder folder(out, names);
    stage(folder, text);
    folder.publish();
  }

  std::string refusal() const {
    try {
      const OutputFolder folder(out, {"job.yaml", "summary.json"});
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  ScratchFolder scratch;
  fs::path out = scratch.path() / "runs" / "out";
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
  stage(OutputFolder(out, {"summary.json"}), "half");
  EXPECT_THAT(names_in(scratch.path()), IsEmpty());
}

TEST_F(Folder, EarlierResultsStayUntilTheNewOnesAreReady) {
  run("first");
  OutputFolder folder(out, {"job.yaml", "summary.json"});
  stage(folder, "second");
  EXPECT_EQ(contents_of(out / "summary.json"), "first");
  folder.publish();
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
    OutputFolder folder(out, {"job.yaml", "summary.json"});
    stage(folder, "result");
    write_atomically(out / "job.yaml", "mine");
    EXPECT_THROW(folder.publish(), std::runtime_error);
  }
  EXPECT_EQ(contents_of(out / "job.yaml"), "mine");
  EXPECT_EQ(contents_of(out / "results/summary.json"), "result");
}

TEST_F(Folder, ASecondJobIsRefusedAndDisturbsNothing) {
  OutputFolder first(out, {"summary.json"});
  stage(first, "first");
  EXPECT_THAT(refusal(), HasSubstr("in use"));
  first.publish();
  EXPECT_EQ(contents_of(out / "summary.json"), "first");
}

TEST_F(Folder, AFolderThatCannotBeMadeIsRefused) {
  write_atomically(scratch.path() / "runs", "a file");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("runs': Not a directory"), HasSubstr("--output")));
}

}  // namespace
}  // namespace coppice
