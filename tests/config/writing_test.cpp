// job.yaml and the reference page.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "config/param_table.h"
#include "config/reference.h"
#include "jobs.h"

namespace coppice {
namespace {

using Texts = std::vector<std::string>;

// Random valid jobs for one task.
class JobMaker {
 public:
  explicit JobMaker(unsigned seed) : random_(seed), task_(static_cast<Task>(seed % 3)) {}

  Task task() const { return task_; }

  std::string awkward_text() {
    std::string text = pick(pieces_);
    while (chance()) text += pick(pieces_);
    return text;
  }

  std::string job() {
    const bool is_forest = chance();
    std::string text = fmt::format(
        "data: {{train: [{}, {}], label: {}, drop: {}{}}}\n", name(), name(), name(), name(),
        some({"features: " + name(), "validation: " + name(), "missing: [-999, 1e-300, -.inf, 0.1]",
              chance() ? "test: " + name() : "test_size: 1e-5"}));
    text += fmt::format("model: {{type: {}, params: {{n_jobs: 2{}}}}}\n", is_forest ? "forest" : "boosting",
                        settings(is_forest, false));
    if (chance()) {
      const auto sub_grid = [&] { return "{verbose: [0]" + settings(is_forest, true) + "}"; };
      const std::string scorer = task_ == Task::regression ? "r2" : "f1_macro";
      text += fmt::format(
          "search: {{grid: {}{}}}\n", chance() ? sub_grid() : "[" + sub_grid() + ", {}, " + sub_grid() + "]",
          some({"scoring: " + (chance() ? scorer : "[" + scorer + "]"), "refit: no",
                chance() ? "cv: 3" : "cv: {kind: kfold, shuffle: on}", "return_train_score: yes"}));
    }
    return text +
           fmt::format("run: {{share_work: no{}}}\nseed: {}\noutput: {}\n",
                       some({"device: cuda", "threads: 7", "memory_limit: " + pick({"3GB", "2g", "1.7KiB"})}),
                       random_() >> 1U, name());
  }

 private:
  bool chance() { return random_() % 2 == 0; }
  std::string pick(const Texts& choices) { return choices[random_() % choices.size()]; }
  std::string name() { return yaml_quoted(awkward_text()); }

  std::string some(const Texts& entries) {
    std::string text;
    for (const std::string& entry : entries) text += chance() ? ", " + entry : "";
    return text;
  }

  std::string settings(bool is_forest, bool as_lists) {
    std::vector<std::pair<std::string, Texts>> choices = {{"n_bins", {"2", "1e2", "None"}},
                                                          {"random_state", {"9007199254740993", "null"}}};
    if (is_forest) {
      choices.insert(choices.end(), {{"max_features", {"1", "1.0", "None", "log2", "auto", "1e-7"}},
                                     {"max_depth", {"None", "3"}},
                                     {"max_samples", {"1", "1.0", "null"}}});
    } else {
      choices.insert(choices.end(), {{"eta", {"1e-5", "0.30000000000000004", "'1'", "1e22", "null"}},
                                     {"base_score", {"None", "0.25"}},
                                     {"grow_policy", {"lossguide", "~"}}});
    }
    if (is_forest && task_ != Task::regression) {
      choices.push_back(
          {"class_weight", {"balanced", "{}", "{010: 1, No: 2, '3': 1e-9}", "{" + name() + ": 2}"}});
    }
    Texts entries;
    for (const auto& [key, values] : choices) {
      entries.push_back(key + ": " +
                        (as_lists ? "[" + pick(values) + ", " + pick(values) + "]" : pick(values)));
    }
    return some(entries);
  }

  std::mt19937_64 random_;
  Task task_;
  Texts pieces_ = {"y",      "no",     "null",   "None",   "~",      "010",    "1e3",       "inf",
                   "a",      "/",      ".",      "-",      " ",      ": ",     " #",        "'",
                   "\"",     "\\",     "\n",     "\r",     "\t",     "\x01",   "\x7f",      "*",
                   "&",      "!",      "[",      "{",      ",",      "%",      "${X}",      "---",
                   "\u00e9", "\u0085", "\u00a0", "\u2028", "\u201c", "\ufeff", "\U0001f333"};
};

// Spells out what "by the task" comes to.
Params resolved(Params params, ModelType type, Task task) {
  const bool is_regression = task == Task::regression;
  if (type == ModelType::boosting) {
    if (params.eval_metrics.empty()) params.eval_metrics = {default_eval_metric(objective_of(task))};
    params.objective = objective_of(task, params.objective).id;
    return params;
  }
  if (params.criterion == Impurity::by_task) {
    params.criterion = is_regression ? Impurity::squared_error : Impurity::gini;
  }
  if (!params.max_features) {
    params.max_features = is_regression ? Amount{Amount::Kind::fraction, 1} : Amount{Amount::Kind::sqrt};
  }
  return params;
}

std::optional<SearchSpec> resolved(std::optional<SearchSpec> search, Task task) {
  if (search && search->scoring.empty()) search->scoring = {default_scorer(task)};
  if (search && search->cv.kind == FoldKind::by_task) {
    search->cv.kind = task == Task::regression ? FoldKind::kfold : FoldKind::stratified;
  }
  return search;
}

void expect_same_job(const Job& again, const Job& job, Task task) {
  EXPECT_EQ(again.data, job.data);
  EXPECT_EQ(again.type, job.type);
  EXPECT_EQ(again.task_hint.task, task);
  EXPECT_EQ(again.search, resolved(job.search, task));
  EXPECT_EQ(again.run, job.run);
  EXPECT_EQ(again.seed, job.seed);
  EXPECT_EQ(again.output, job.output);
  ASSERT_EQ(planned_candidates(again).count, planned_candidates(job).count);
  for (std::int64_t i = 0; i < planned_candidates(job).count; ++i) {
    ASSERT_EQ(resolved(planned_candidates(again).at(i).params, job.type, task),
              resolved(planned_candidates(job).at(i).params, job.type, task));
    ASSERT_EQ(planned_candidates(again).at(i).grid_values, planned_candidates(job).at(i).grid_values);
  }
}

TEST(ToYaml, ReadsBackAsTheSameJob) {
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    JobMaker maker(seed);
    const std::string text = maker.job();
    SCOPED_TRACE(text);
    const Job job = whole_job(text);
    const std::string written = to_yaml(job, maker.task());
    const Job again = whole_job(written);
    expect_same_job(again, job, maker.task());
    EXPECT_EQ(to_yaml(again, maker.task()), written);
  }
}

TEST(ToYaml, FillsInTheTasksDefaultsButNothingThatIsDetected) {
  const std::string text = to_yaml(job_with("model: {type: forest}\nsearch: {}"), Task::regression);
  for (const std::string line :
       {"task: regression", "max_features: 1.0", "criterion: squared_error", "scoring: r2", "kind: kfold",
        "label: \"y\"", "device: auto", "threads: null"}) {
    EXPECT_NE(text.find(" " + line + "\n"), std::string::npos) << line << " is not in\n" << text;
  }
}

TEST(ToYaml, KeepsTheSettingsOfABinaryTask) {
  const Job job =
      job_with("model: {threshold: 0.1, params: {scale_pos_weight: balanced, eval_metric: [auc, error]}}",
               {"data.positive_label=01", "data.weight=on"});
  const Job again = whole_job(to_yaml(job, Task::binary));
  expect_same_job(again, job, Task::binary);
  EXPECT_EQ(again.threshold, 0.1);
}

TEST(YamlQuoted, CarriesAnyTextThroughAnOverride) {
  JobMaker maker(1);
  for (int i = 0; i < 300; ++i) {
    const std::string text = maker.awkward_text();
    ASSERT_EQ(job_with("", {"output=" + yaml_quoted(text)}).output, text);
  }
}

TEST(Reference, HelpHasEveryParameter) {
  const std::string help = job_reference_text();
  for (const Parameter& parameter : parameters()) {
    EXPECT_NE(help.find(fmt::format("\n  {}", parameter.name)), std::string::npos) << parameter.name;
  }
}

TEST(Reference, ThePageIsCurrent) {
  const std::string page = read_job_file(COPPICE_JOB_PAGE);
  const std::size_t marker = page.find("<!-- Generated");
  ASSERT_NE(marker, std::string::npos);
  const std::string current = page.substr(0, page.find('\n', marker) + 1) + job_reference_markdown();
  if (std::getenv("COPPICE_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(COPPICE_JOB_PAGE) << current);
  } else {
    EXPECT_TRUE(page == current) << "docs/job.md is stale; run test_config with COPPICE_UPDATE_DOCS=1";
  }
}

}  // namespace
}  // namespace coppice
