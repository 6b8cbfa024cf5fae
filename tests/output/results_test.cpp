#include "output/files/result_files.h"

#include <gmock/gmock.h>

#include "../model/sample_models.h"
#include "files.h"
#include "output/console/closing_report.h"
#include "output/console/console.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"
#include "output/files/score_tables.h"
#include "output/files/summary.h"
#include "output/folder/search_folders.h"
#include "search/halving.h"

namespace coppice {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Job job_with(const std::string& more) {
  Log log;
  return parse_job("data: {train: d.h5, test_size: 0.2}\n" + more, "job.yaml", {}, log);
}

const char* const two_grids = "search: {cv: 2, grid: [{max_depth: [2, 3]}, {gamma: [0.5], max_depth: [4]}]}";

// `scores` go by candidate, then fold.
void fill(CvResults& results, const std::map<int64_t, std::vector<double>>& scores) {
  for (const auto& [candidate, by_fold] : scores) {
    for (int fold = 0; fold < std::ssize(by_fold); ++fold)
      results.set(candidate, fold, {.test = {by_fold[fold]}, .rounds = 7 + fold, .fit_seconds = 1});
  }
}

CvResults results_of(const Job& job, int folds, std::vector<Rung> rungs = {}) {
  CvResults results({Scorer::accuracy}, folds, false, std::move(rungs));
  results.add(std::make_shared<Candidates>(grid_candidates(job)));
  return results;
}

CvResults three_candidates() {
  CvResults results = results_of(job_with(two_grids), 2);
  fill(results, {{1, {missing, 1}}, {2, {0.75, 0.75}}});
  results.set(0, 0, {.test = {0.25}, .fit_seconds = 1, .score_seconds = 0.5});
  results.set(0, 1, {.test = {0.75}, .fit_seconds = 3, .score_seconds = 0.5});
  return results;
}

std::string cv_results(const Job& job, const CvResults& results) {
  const ScratchFolder scratch;
  write_cv_results(scratch.path() / "cv.csv", job, results);
  return contents_of(scratch.path() / "cv.csv");
}

RunFacts two_ranks() {
  return {.rank_count = 2,
          .ranks = {{60, 1000, 0, {5, 100, 0.5}}, {40, 2000, 0, {5, 23, 0.25}}},
          .write_seconds = 1,
          .total_seconds = 10};
}

JobResult scored_outcome() {
  SearchResult outcome{.schema = small_boosting().schema, .status = Status::done, .cv = three_candidates()};
  outcome.schema.classes = {"accuracy", "\x1b[2J\xff"};
  outcome.final_scores = {
      .test = {{Scorer::accuracy, 0.5}, {Scorer::roc_auc, missing}},
      .report = ClassificationReport{.classes = {{1, 0.5, 0.75, 4}, {}}, .accuracy = 0.5}};
  return {.searches = {outcome}, .load = {.read_seconds = 1, .bin_seconds = 1}, .training = {4, 1}};
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char character) { return character == ' ' || character == '\n'; });
  return text;
}

TEST(CvResults, IsWhatPandasWritesOfGridSearchCv) {
  EXPECT_EQ(cv_results(job_with(two_grids), three_candidates()),
            "mean_fit_time,std_fit_time,mean_score_time,std_score_time,param_max_depth,param_gamma,params,"
            "split0_test_score,split1_test_score,mean_test_score,std_test_score,rank_test_score\n"
            "2.0,1.0,0.5,0.0,2,,{'max_depth': 2},0.25,0.75,0.5,0.25,2\n"
            "1.0,0.0,0.0,0.0,3,,{'max_depth': 3},,1.0,,,3\n"
            "1.0,0.0,0.0,0.0,4,0.5,\"{'gamma': 0.5, 'max_depth': 4}\",0.75,0.75,0.75,0.0,1\n");
}

TEST(CvResults, EachListedScorerHasItsTestThenItsTrainColumns) {
  CvResults results({Scorer::f1, Scorer::recall}, 2, true);
  results.add(std::make_shared<Candidates>(grid_candidates(job_with(""))));
  for (const int fold : {0, 1}) results.set(0, fold, {.test = {1, 2}, .train = {3, 4}});
  EXPECT_THAT(
      cv_results(job_with("search: {cv: 2, scoring: [f1, recall], return_train_score: true}"), results),
      AllOf(HasSubstr("std_test_f1,rank_test_f1,split0_train_f1,split1_train_f1,mean_train_f1,std_train_f1,"
                      "split0_test_recall,"),
            HasSubstr(",{},1.0,1.0,1.0,0.0,1,3.0,3.0,3.0,0.0,2.0,2.0,2.0,0.0,1,4.0,4.0,4.0,0.0\n")));
}

TEST(CvResults, AnUnfinishedCandidateIsBlankAndAFailedOneSaysWhy) {
  CvResults results = results_of(job_with(two_grids), 2);
  fill(results, {{0, {0.9}}, {2, {0.5, 0.5}}});
  results.set(1, 1, {.failure = "later"});
  results.set(1, 0, {.failure = "first, of two"});
  EXPECT_THAT(cv_results(job_with(two_grids), results),
              AllOf(HasSubstr("rank_test_score,error\n,,,,2,,{'max_depth': 2},,,,,,\n"),
                    HasSubstr("{'max_depth': 3},,,,,2,\"first, of two\"\n"), testing::EndsWith("0.0,1,\n")));
  EXPECT_EQ(results.best(), 2);
}

TEST(Halving, EachRungHasAFractionOfTheCandidatesAndAMultipleOfTheTrees) {
  EXPECT_THAT(halving_rungs(36, 180, 3), ElementsAre(Rung{7, 36}, Rung{20, 12}, Rung{60, 4}, Rung{180, 2}));
  EXPECT_THAT(halving_rungs(1000, 4, 2), ElementsAre(Rung{1, 1000}, Rung{2, 500}, Rung{4, 250}));
  EXPECT_THAT(halving_rungs(2, 50, 3), ElementsAre(Rung{50, 2}));
  EXPECT_THAT(halving_rungs(9, 50, 1 + 1e-15), ElementsAre(Rung{50, 9}));
}

TEST(Halving, AHigherRungOutranksABetterScoreWithFewerTrees) {
  const Job job = job_with(
      "search: {strategy: halving, factor: 2, grid: {gamma: [0, 1, 2, 3]}}\nmodel: {params: {n_estimators: "
      "2}}");
  const std::unique_ptr<Strategy> halving =
      make_strategy(job, std::make_shared<Candidates>(grid_candidates(job)));
  CvResults results = results_of(job, 1, halving->rungs());
  EXPECT_EQ(halving->ask()->added->count, 4);
  fill(results, {{0, {0.7}}, {1, {missing}}, {2, {0.8}}, {3, {0.7}}});
  halving->tell(results);
  const Wave second = halving->ask().value();
  for (const int64_t candidate : second.promoted) results.promote(candidate);
  EXPECT_THAT(results.ranks(0), ElementsAre(2, 4, 1, 2));  // as they were, until there are new scores
  EXPECT_TRUE(results.is_pending(0));
  EXPECT_FALSE(results.is_pending(3));
  fill(results, {{0, {0.6}}, {2, {0.5}}});
  EXPECT_THAT(results.ranks(0), ElementsAre(1, 4, 2, 3));
  EXPECT_EQ(results.best(), 0);
}

TEST(SearchFolders, AreSafeAndDistinctWhateverTheCase) {
  const std::vector<std::string> names = {"a/b",
                                          "a_b",
                                          "../x",
                                          "Ab",
                                          "aB",
                                          "",
                                          "summary.json",
                                          "Previous",
                                          "-1",
                                          "é,\n\xff",
                                          std::string(300, 'z')};
  EXPECT_THAT(search_folders(names), ElementsAre("a_b-2", "a_b", "_._x", "Ab", "aB-2", "_", "summary.json-2",
                                                 "Previous-2", "_1", "é___", std::string(100, 'z')));
}

TEST(HistoryFile, CountsRoundsFromOne) {
  const ScratchFolder scratch;
  write_history(scratch.path() / "h.csv", {{"logloss"}, {{0.5}, {0.25}}, {{1}, {2}}});
  EXPECT_EQ(contents_of(scratch.path() / "h.csv"),
            "round,train_logloss,validation_logloss\n1,0.5,1.0\n2,0.25,2.0\n");
}

TEST(ResultNames, FollowTheJob) {
  const std::vector<std::string> top = {""};
  EXPECT_THAT(result_names(job_with("search: {refit: false}"), top),
              ElementsAre("cv_results.csv", "report.html", "job.yaml", "summary.json"));
  EXPECT_THAT(result_names(job_with("model: {type: forest}"), top),
              ElementsAre("model.h5", "test_predictions.csv", "feature_importance.csv", "report.html",
                          "job.yaml", "summary.json"));
}

TEST(Summary, HoldsTheWinnerAndTheRanksAndSurvivesOddText) {
  EXPECT_THAT(
      without_spaces(summary_json(job_with(two_grids), scored_outcome(), 0, two_ranks())),
      AllOf(HasSubstr(R"("best_params":{"gamma":0.5,"max_depth":4},"best_score":0.75,"best_index":2)"),
            HasSubstr(R"("test_scores":{"accuracy":0.5,"roc_auc":null})"),
            HasSubstr("\"classes\":[\"accuracy\",\"\\u001b[2J\uFFFD\"]"),
            HasSubstr(R"json("accuracy(class)":{"precision":1.0,)json"),
            HasSubstr(R"("rows_per_rank":[60,40])"),
            HasSubstr(R"("communication":{"collectives":5,"bytes":123,"summed_bytes":0,)"
                      R"("gathered_bytes":0,"exchanged_bytes":0})")));
}

TEST(Summary, WhatIsAbsentIsNull) {
  const std::string json = summary_json(job_with(""), {.searches = {SearchResult()}}, 0, two_ranks());
  for (const std::string key :
       {"classes", "best_params", "best_score", "test_scores", "oob_score", "model_digest"}) {
    EXPECT_THAT(json, HasSubstr('"' + key + "\": null"));
  }
}

TEST(ClosingReport, ListsTheBestFirstAndTheUntimedRest) {
  EXPECT_THAT(closing_report(job_with(two_grids), scored_outcome(), two_ranks()),
              AllOf(HasSubstr("  rank    mean     std  gamma  max_depth\n"
                              "     1  0.7500  0.0000    0.5          4\n"
                              "     2  0.5000  0.2500      -          2\n"),
                    HasSubstr("  Rest     2.00 s   20%\n"), Not(HasSubstr("\x1b"))));
}

TEST(Wording, NumbersReadEasily) {
  EXPECT_EQ(count_text(1'002'003, "row"), "1,002,003 rows");
  EXPECT_EQ(count_text(1, "row"), "1 row");
  EXPECT_EQ(duration_text(59.7), "1 min 00 s");
  EXPECT_EQ(duration_text(7500), "2 h 05 min");
  EXPECT_EQ(score_text(-3e-7), "-3.0000e-07");
  EXPECT_EQ(printable("é\x1b[0m\n\xff"), "é\\u001b[0m\\n\\xff");
}

// A job that takes 100 seconds, reporting a hundred times a second.
std::string shown(std::optional<int> columns) {
  const ScratchFolder scratch;
  std::FILE* file = std::fopen((scratch.path() / "shown").c_str(), "w");
  {
    double now = 0;
    Console console({file, file, columns}, [&] { return now; });
    for (int step = 0; step <= 10'000; ++step) {
      now = step / 100.0;
      console.progress("Search", now / 100, [] { return "best 0.5"; });
    }
    console.log().warn("odd \a name");
  }
  std::fclose(file);
  return contents_of(scratch.path() / "shown");
}

TEST(ConsoleProgress, ALogGetsAFewPlainLines) {
  const std::string log = shown(std::nullopt);
  EXPECT_THAT(log, StartsWith("Search after 10 s: 10%, 1 min 30 s left, best 0.5\n"));
  EXPECT_LT(std::ranges::count(log, '\n'), 12);
  EXPECT_EQ(log.find_first_of("\r\x1b\a"), std::string::npos);
}

TEST(ConsoleProgress, ATerminalGetsOneLineThatFitsAndMakesWayForWarnings) {
  const std::string screen = shown(40);
  EXPECT_THAT(screen, AllOf(HasSubstr("\rSearch [#####     ] 50%, 50 s left, bes\x1b[K\r"),
                            testing::EndsWith("\r\x1b[Kwarning: odd \\u0007 name\n")));
  EXPECT_EQ(std::ranges::count(screen, '\n'), 1);
}

}  // namespace
}  // namespace coppice
