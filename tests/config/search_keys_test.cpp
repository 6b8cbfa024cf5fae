// The keys of text files, folds, strategies and limits.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "base/error.h"
#include "jobs.h"

namespace coppice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal_of(const std::string& rest, const std::vector<std::string>& overrides = {}) {
  try {
    job_with(rest, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<Params> all_params(const Job& job) {
  std::vector<Params> all;
  all.reserve(planned_candidates(job).count);
  for (std::int64_t i = 0; i < planned_candidates(job).count; ++i)
    all.push_back(planned_candidates(job).at(i).params);
  return all;
}

const std::string ranges =
    "search: {strategy: random, n_iter: 300, grid: {learning_rate: {log_uniform: [0.001, 1]}, "
    "max_depth: {int: [2, 4]}, gamma: {uniform: [1, 3]}, subsample: [0.5, 1.0]}}";

TEST(JobKeys, EveryKeySurvivesTheFilledJob) {
  const Job job = whole_job(R"(
data:
  train: d.csv
  label: [a, "no"]
  for_each: protein
  group: loan
  time: day
  keep: [id]
  categorical: [zip*]
  unpack_bits: true
  transpose: false
  format: csv
  max_files: 3
  expect_files: 4
  sql_per_file: |
    SELECT 'it''s', "a b" -- why
    FROM part
  csv: {separator: tab, decimal: ",", header: false, skip_rows: 2, encoding: ISO-8859-1, missing: [None, "-"],
        columns: [a, 010], types: {"*_date": "%m/%Y", a: integer}}
search: {strategy: halving, factor: 2.5, oof_predictions: true, cv: {folds: 3, gap: 0.5}}
run: {ranks_per_fit: auto, gpu_memory_limit: 1GiB, time_limit: 1h30m, checkpoint_every: 0.5s,
      collective_timeout: "1-00:00:01", scratch: "${TMPDIR}", predictions: none}
)");
  EXPECT_THAT(job.data.labels(), ElementsAre("a", "no"));
  EXPECT_EQ(job.data.csv,
            (CsvSpec{'\t',
                     ',',
                     false,
                     2,
                     "ISO-8859-1",
                     std::vector<std::string>{"None", "-"},
                     {"a", "010"},
                     {{"*_date", ColumnType::Kind::date, "%m/%Y"}, {"a", ColumnType::Kind::integer}}}));
  EXPECT_EQ(job.run.time_limit_seconds, 5400);
  EXPECT_EQ(job.run.collective_timeout_seconds, 86401);
  EXPECT_EQ(job.run.predictions, std::nullopt);
  EXPECT_EQ(job.fold_kind(Task::binary), FoldKind::time);

  const Job again = whole_job(to_yaml(job, Task::binary));
  EXPECT_EQ(again.data, job.data);
  EXPECT_EQ(again.run, job.run);
  EXPECT_EQ(to_yaml(again, Task::binary), to_yaml(job, Task::binary));
}

TEST(JobKeys, AnEmptyListOfMissingWordsIsNotTheDefault) {
  const Job job = job_with("", {"data.csv.missing=[]"});
  EXPECT_EQ(whole_job(to_yaml(job, Task::binary)).data.csv.missing, std::vector<std::string>());
  EXPECT_EQ(job_with("").data.csv.missing, std::nullopt);
}

TEST(JobKeys, TheKindOfFoldsFollowsFromTheData) {
  const auto kind = [](const std::vector<std::string>& overrides, Task task) {
    return job_with("search: {}", overrides).fold_kind(task);
  };
  EXPECT_EQ(kind({"data.group=g"}, Task::binary), FoldKind::stratified_group);
  EXPECT_EQ(kind({"data.group=g"}, Task::regression), FoldKind::group);
  EXPECT_EQ(kind({"search.cv.column=f"}, Task::binary), FoldKind::column);
  EXPECT_EQ(kind({"data.validation=v.h5", "search.cv=validation"}, Task::binary), FoldKind::validation);
}

TEST(JobKeys, KeysThatClashAreRefused) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"search.cv.kind=group"}, "needs data.group"},
      {{"search.cv.kind=kfold", "data.group=g"}, "would part"},
      {{"search.cv.kind=column"}, "needs search.cv.column"},
      {{"search.cv=validation"}, "data.validation"},
      {{"search.cv.gap=2"}, "time folds"},
      {{"search.cv={kind: time, gap: 0.5}"}, "whole number of rows"},
      {{"search.cv={kind: time, repeats: 2}"}, "search.cv.repeats"},
      {{"data.label=[a, a]"}, "twice"},
      {{"data.label=[a, b]", "data.for_each=b"}, "label's column"},
      {{"search.strategy=halving", "search.grid.num_boost_round=[1, 2]"}, "halving"},
      {{"run.time_limit=90"}, "with a unit"},
      {{"run.time_limit=-5s"}, "with a unit"},
      {{"run.collective_timeout=0s"}, "longer than"},
      {{"run.ranks_per_fit=0"}, "run.ranks_per_fit"},
      {{"data.csv.missing=[NULL]"}, "in quotes"},
      {{"data.csv.separator=ab"}, "one character"},
      {{"data.csv.types={a: float}"}, "date format"},
      {{"search.grid.gamma={uniform: [0, 1]}"}, "strategy: random"},
      {{"search.strategy=random", "search.grid.max_depth={uniform: [2, 8]}"}, "`int`"},
      {{"search.strategy=random", "search.grid.subsample={uniform: [0.5, 2]}"}, "(0, 1]"},
      {{"search.strategy=random", "search.grid.gamma={log_uniform: [0, 1]}"}, "> 0"},
      {{"search.strategy=random", "search.grid.gamma={uniform: [2, 1]}"}, "lower one first"},
      {{"search.strategy=random", "search.grid.gamma={loguniform: [1, 2]}"}, "log_uniform"},
  };
  for (const auto& [overrides, words] : cases)
    EXPECT_THAT(refusal_of("search: {}", overrides), HasSubstr(words));
}

TEST(RandomSearch, DrawsCoverTheirRanges) {
  std::set<int> depths;
  int below_geometric_middle = 0;
  double gamma_sum = 0;
  for (const Params& params : all_params(job_with(ranges))) {
    depths.insert(params.max_depth);
    EXPECT_TRUE(params.learning_rate >= 0.001 && params.learning_rate <= 1);
    below_geometric_middle += params.learning_rate < 0.0316 ? 1 : 0;
    gamma_sum += params.gamma;
  }
  EXPECT_THAT(depths, ElementsAre(2, 3, 4));
  EXPECT_NEAR(below_geometric_middle, 150, 30);
  EXPECT_NEAR(gamma_sum / 300, 2, 0.12);
}

TEST(RandomSearch, DrawsFollowTheSeedAndOutlastALargerCount) {
  const Job job = job_with(ranges);
  std::vector<Params> more = all_params(job_with(ranges, {"search.n_iter=400"}));
  more.resize(300);
  EXPECT_EQ(all_params(job), more);
  EXPECT_EQ(planned_candidates(job).at(299).grid_values,
            planned_candidates(whole_job(to_yaml(job, Task::binary))).at(299).grid_values);
  EXPECT_NE(planned_candidates(job).at(0).params.gamma,
            planned_candidates(job_with(ranges, {"seed=1"})).at(0).params.gamma);
}

TEST(RandomSearch, ListsAloneAreDrawnWithoutReplacement) {
  const std::string lists = "search: {strategy: random, grid: {max_depth: [1, 2, 3, 4], gamma: [0, 1, 2]}}";
  const std::vector<Params> drawn = all_params(job_with(lists, {"search.n_iter=11"}));
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), 11U);
  EXPECT_EQ(planned_candidates(job_with(lists, {"search.n_iter=50"})).count, 12);
}

TEST(GridEdges, AreEndsThatTheParameterCouldGoPast) {
  const auto edges = [](const std::string& grid, std::int64_t candidate) {
    std::string text;
    const Job job = job_with("search: {grid: " + grid + "}");
    for (const GridEdge& edge : job.edges_at(grid_candidates(job).at(candidate))) {
      text += edge.value.name + (edge.is_largest ? "+" : "-");
    }
    return text;
  };
  EXPECT_EQ(edges("{max_depth: [2, 8, 4]}", 1), "max_depth+");
  EXPECT_EQ(edges("{max_depth: [2, 8, 4]}", 0), "max_depth-");
  EXPECT_EQ(edges("{max_depth: [2, 8, 4]}", 2), "");
  EXPECT_EQ(edges("{max_depth: [1, 2, 4]}", 0), "");
  EXPECT_EQ(edges("{max_depth: [0, 2, 4]}", 0), "");
  EXPECT_EQ(edges("{max_depth: [0, 2, 4]}", 2), "");
  EXPECT_EQ(edges("{max_depth: [2, 4]}", 1), "");
  EXPECT_EQ(edges("{subsample: [0.5, 0.8, 1.0]}", 2), "");
  EXPECT_EQ(edges("{subsample: [0.5, 0.8, 1.0]}", 0), "subsample-");
  EXPECT_EQ(edges("{gamma: [0, 1, 2]}", 0), "");
}

}  // namespace
}  // namespace coppice
