// What wrong jobs are told.
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>

#include "base/error.h"
#include "config/key_table.h"
#include "jobs.h"

namespace coppice {
namespace {

using Texts = std::vector<std::string>;

struct Refusal {
  std::string input;
  Texts words;
};

void expect_refusals(const std::function<void(const std::string&)>& attempt,
                     const std::vector<Refusal>& cases) {
  for (const Refusal& each : cases) {
    SCOPED_TRACE(each.input.substr(0, 200));
    try {
      attempt(each.input);
      ADD_FAILURE() << "accepted";
    } catch (const InputError& error) {
      const std::string message = error.what();
      EXPECT_EQ(message.find('\n'), std::string::npos) << message;
      for (const std::string& word : each.words) {
        EXPECT_NE(message.find(word), std::string::npos) << "no " << word << " in: " << message;
      }
    }
  }
}

void as_file(const std::string& text) { whole_job(text); }
void after_data(const std::string& rest) { job_with(rest); }
void as_override(const std::string& assignment) { job_with("", {assignment}); }

TEST(Refusal, BrokenYamlGetsItsLineAndAFix) {
  expect_refusals(as_file,
                  {
                      {"", {"jobs/example.yaml", "data.train", "required"}},
                      {"# nothing\n", {"data.train"}},
                      {"a,b\n1,2\n", {"not a job"}},
                      {"```yaml\ndata: {train: d.h5}\n```\n", {"line 1", "backticks"}},
                      {"data:\n  train:\u00a0d.h5\n  label: y\n", {"line 2", "no-break"}},
                      {std::string("\x89HDF\r\n\x1a\n\0\0", 10), {"not YAML text"}},
                      {"data:\n\ttrain: d.h5\n", {"line 2", "tabs"}},
                      {"data:\n  train: d.h5\n\tlabel: y\n", {"line 3", "tabs"}},
                      {"data:\n\u00a0\u00a0train: d.h5\n", {"line 2", "no-break"}},
                      {"data:\n  train: \u201cd.h5\u201d\n", {"line 2", "typographic"}},
                      {"data:\n  train: d.h5\n    label: y\n", {"line 3", "indentation"}},
                      {"data:\n  train: \"d.h5\nseed: 1\n", {"line 2", "close the quote"}},
                      {"data:\n  train: 'd.h5", {"line 2", "close the quote"}},
                      {"data:\n  train: [a.h5, b.h5\n", {"line 2", "close each ["}},
                      {"data:\n  train: *.h5\n", {"line 2", "quotes"}},
                      {"data:\n  train: \"C:\\data\"\n", {"line 2", "single quotes"}},
                      {"data:\n  train: caf\xe9.h5\n", {"line 2", "UTF-8"}},
                      {"data:\n  train: \"a\\0b\"\n", {"line 2", "not valid text"}},
                      {"data: {train: !!python/tuple [a]}", {"python/tuple"}},
                      {"{data: {train: d.h5}},", {"line 1", "comma"}},
                      {",", {"invalid YAML"}},
                      {"data: {train: a}\n---\ndata: {train: b}\n", {"line 3", "second YAML document"}},
                      {"data:\n  train: d.h5\nseed: 1\nseed: 2\n", {"line 4", "'seed'", "from line 3"}},
                      {"data: {train: d.h5, [a]: 1}", {"key must be a name"}},
                      {"data: {<<: 3}", {"merge key"}},
                      {"data: &self {train: *self}", {"alias"}},
                  });
}

TEST(Refusal, LimitsAreNamed) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  std::string chain = "a0: &a0 []\n";
  for (int i = 1; i < 40; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  std::string hundred = "1";
  for (int i = 2; i <= 100; ++i) hundred += fmt::format(", {}", i);
  const std::string grid = "search: {grid: {gamma: &v [" + hundred + "], alpha: *v, lambda: *v, ";
  expect_refusals(
      after_data,
      {
          {bomb, {"aliases", "1 MiB"}},
          {chain, {"32 deep"}},
          {"seed: " + std::string(5000, '[') + std::string(5000, ']'), {"32 deep"}},
          {std::string(1 << 20, '#'), {"1 MiB"}},
          {grid + "max_depth: [1, 2]}}", {"2000000 candidates", "1,000,000"}},
          {grid + "max_depth: *v, max_leaves: *v, seed: *v, eta: *v, n_estimators: *v, max_delta_step: *v, "
                  "min_child_weight: *v}}",
           {"1e+20 candidates"}},
      });
}

TEST(Refusal, UnknownKeysGetTheNearestNameOrTheirSection) {
  expect_refusals(
      after_data,
      {
          {"serach: {}", {"line 2", "'serach'", "did you mean search?"}},
          {"Seed: 1", {"did you mean seed?"}},
          {"search:\n  param_grid: {}", {"line 3", "did you mean grid?"}},
          {"search: {cv: {n_folds: 3}}", {"search.cv", "did you mean folds?"}},
          {"run: {zzz: 1}", {"device, threads, share_work, memory_limit"}},
          {"run: {threads:2}", {"space after the colon"}},
          {"label: y", {"inside data"}},
          {"cv: 3", {"inside search"}},
          {"run.threads: 2", {"inside run"}},
          {"run: {output: x}", {"top level"}},
          {"model: {search: {}}", {"top level"}},
          {"model: {max_depth: 3}", {"model.params"}},
          {"model: forest", {"model must be a map", "type"}},
          {"model: {params: {max_dept: 3}}", {"'max_dept'", "did you mean max_depth?"}},
          {"model: {params: {scoring: f1}}", {"inside search"}},
          {"model: {params: {bootstrap: true}}", {"forest parameter", "boosting"}},
          {"model: {type: forest}\nsearch: {grid: {eta: [1]}}", {"line 3", "'eta' is a boosting parameter"}},
      });
}

TEST(Refusal, WhatIsNotBuiltIsRefusedByName) {
  const std::vector<Refusal> cases = {
      {"model.params.tree_method=exact", {"tree_method", "hist"}},
      {"model.params.missing=-999", {"data.missing"}},
      {"model.params.objective=survival:cox", {"survival:cox", "not supported"}},
      {"search.grid.booster=[gbtree, dart]", {"booster", "not supported"}},
  };
  expect_refusals(as_override, cases);
}

TEST(Refusal, WrongValuesAreShownWithWhatIsAllowed) {
  expect_refusals(as_override,
                  {
                      {"data.test_size=20", {"data.test_size", "(0, 1)", "20"}},
                      {"data.test_size=20%", {"0.2"}},
                      {"data.features=[]", {"empty list"}},
                      {"data.drop=[None]", {"data.drop", "quotes"}},
                      {"data.weight=y", {"label"}},
                      {"data.missing=[NA]", {"a number", "'NA'"}},
                      {"model.type=forrest", {"boosting or forest", "'forrest'"}},
                      {"model.task=classification", {"binary, multiclass, regression, ranking or survival"}},
                      {"model.params=3", {"a map"}},
                      {"model.params.max_depth=2.5", {"whole number", "2.5"}},
                      {"model.params.max_depth=[2, 3]", {"search.grid"}},
                      {"model.params.max_depth=3,", {"comma"}},
                      {"model.params.max_depth=true", {"whole number"}},
                      {"model.params.n_estimators=0", {">= 1"}},
                      {"model.params.n_estimators=3000000000", {"2^31"}},
                      {"model.params.max_bin=257", {"[2, 256]"}},
                      {"model.params.eta=0,1", {"'0,1'", "0.5"}},
                      {"model.params.eta=nan", {"not nan"}},
                      {"model.params.gamma=1e300", {"float32"}},
                      {"model.params.subsample=0", {"(0, 1]"}},
                      {"model.params.scale_pos_weight=auto", {"balanced"}},
                      {"model.params.eval_metric=[auc, auc]", {"twice"}},
                      {"search.grid.subsample=[0.5, 1.5]", {"search.grid.subsample", "1.5"}},
                      {"search.grid.max_depth=[]", {"max_depth", "no values"}},
                      {"search.grid.max_depth=", {"max_depth", "no values"}},
                      {"search.grid.max_depth=range(1, 5)", {"write the values out"}},
                      {"search.grid=[]", {"empty list"}},
                      {"search.grid=[3]", {"a map"}},
                      {"search.cv=1", {"search.cv", "[2,"}},
                      {"search.scoring=log_loss", {"did you mean neg_log_loss?"}},
                      {"search.scoring=mean_squared_error", {"did you mean neg_mean_squared_error?"}},
                      {"search.scoring=[]", {"empty list"}},
                      {"search.scoring=[f1, f1]", {"twice"}},
                      {"search.refit=f1", {"true or false"}},
                      {"run.device=gpu", {"auto, cpu or cuda"}},
                      {"data.csv.encoding=klingon", {"iconv"}},
                      {"data.csv.encoding=utf-8//IGNORE", {"iconv"}},
                      {"run.threads=0", {"run.threads"}},
                      {"run.memory_limit=8", {"unit"}},
                      {"run.memory_limit=8 gigs", {"unit"}},
                      {"run.memory_limit=-1G", {"unit"}},
                      {"seed=-1", {">= 0"}},
                      {"seed=18446744073709551616", {"2^63"}},
                      {"output=''", {"output"}},
                  });
  expect_refusals(forest_params, {
                                     {"{max_depth: 0}", {"null for no limit"}},
                                     {"{min_samples_split: 1}", {"count >= 2"}},
                                     {"{min_samples_leaf: 1.0}", {"decimal point"}},
                                     {"{max_features: 2.0}", {"sqrt"}},
                                     {"{max_samples: 0}", {"max_samples"}},
                                     {"{criterion: poisson}", {"not supported"}},
                                     {"{class_weight: balance}", {"balanced or balanced_subsample"}},
                                     {"{class_weight: {a: -1}}", {"class 'a'", ">= 0"}},
                                     {"{ccp_alpha: 0.1}", {"ccp_alpha", "not supported"}},
                                 });
}

TEST(Refusal, SettingsThatClashAreBothNamed) {
  expect_refusals(
      after_data,
      {
          {"model: {params: {eta: 0.1, learning_rate: 0.2}}", {"'eta'", "'learning_rate'"}},
          {"model: {params: {eta: 0.1}}\nsearch: {grid: {learning_rate: [1]}}",
           {"'eta'", "line 2", "line 3"}},
          {"search: {grid: [{alpha: [1]}, {reg_alpha: [2]}]}", {"'alpha'", "'reg_alpha'"}},
          {"model: {type: forest, params: {bootstrap: false, oob_score: true}}", {"oob_score", "bootstrap"}},
          {"model: {type: forest, params: {max_samples: 9}}\nsearch: {grid: {bootstrap: [true, false]}}",
           {"model.params.max_samples", "search.grid.bootstrap"}},
          {"model: {task: regression, params: {objective: 'binary:logistic'}}", {"model.task", "objective"}},
          {"model: {type: forest, params: {criterion: gini}}\nsearch: {scoring: r2}", {"'gini'", "'r2'"}},
          {"search: {scoring: [accuracy, r2]}", {"'accuracy'", "'r2'"}},
          {"search: {grid: {objective: ['binary:logistic', 'reg:linear']}}",
           {"binary:logistic", "reg:linear"}},
          {"model: {task: multiclass}\nsearch: {scoring: f1}", {"model.task", "f1_macro"}},
      });
  expect_refusals(as_file, {{"data: {train: a, test: b, test_size: 0.1}", {"data.test_size", "data.test "}}});
}

TEST(Refusal, SettingsMustFitTheTaskThatTheLabelsGive) {
  const auto with_task = [](Task task) {
    return [task](const std::string& rest) { check_job_fits_task(job_with(rest), task); };
  };
  expect_refusals(with_task(Task::binary),
                  {
                      {"model: {params: {base_score: 1}}", {"line 2", "base_score", "(0, 1)"}},
                      {"model: {params: {eval_metric: [auc, merror]}}", {"'merror'", "use error"}},
                  });
  expect_refusals(with_task(Task::multiclass),
                  {
                      {"search: {scoring: [accuracy, recall]}", {"'recall'", "recall_macro"}},
                      {"search: {scoring: roc_auc}", {"roc_auc_ovr"}},
                      {"search: {grid: {scale_pos_weight: [1, 2]}}", {"scale_pos_weight '2'", "data.weight"}},
                      {"model: {threshold: 0.3}", {"model.threshold"}},
                  });
  expect_refusals(with_task(Task::regression),
                  {
                      {"model: {params: {scale_pos_weight: balanced}}", {"'balanced'", "binary"}},
                      {"model: {type: forest, params: {class_weight: {0: 2}}}", {"class_weight"}},
                      {"search: {cv: {kind: stratified}}", {"kfold"}},
                  });
  EXPECT_NO_THROW(
      with_task(Task::regression)("model: {params: {scale_pos_weight: 2, base_score: -7}}\nsearch: {scoring: "
                                  "[roc_auc, average_precision]}"));
}

TEST(Refusal, OverridesAreNamed) {
  expect_refusals(as_override, {
                                   {"seed", {"--set 'seed'", "KEY=VALUE"}},
                                   {"=1", {"KEY=VALUE"}},
                                   {"data..label=a", {"KEY=VALUE"}},
                                   {"data.lable=a", {"--set 'data.lable=a'", "did you mean label?"}},
                                   {"data.train.x=1", {"'data.train' is not a map"}},
                                   {"data.label=#count", {"quotes"}},
                                   {"data.label=[a", {"--set", "invalid YAML"}},
                               });
  expect_refusals([](const std::string& assignment) { parse_data_overrides({}, {assignment}); },
                  {{"seed=1", {"seed=1", "data"}}, {"data.mising=1", {"did you mean missing?"}}});
}

TEST(Refusal, AnUnreadableJobFileIsNamed) {
  expect_refusals(read_job_file,
                  {
                      {COPPICE_JOB_PAGE ".absent", {".absent", "No such file"}},
                      {std::filesystem::path(COPPICE_JOB_PAGE).parent_path(), {"Is a directory"}},
                      {"/dev/zero", {"1 MiB"}},
                  });
}

}  // namespace
}  // namespace coppice
