// What accepted jobs mean.
#include <gtest/gtest.h>

#include <limits>

#include "jobs.h"

namespace coppice {
namespace {

using Texts = std::vector<std::string>;
using AmountKind = Amount::Kind;

TEST(Job, NeedsOnlyItsTrainingFile) {
  const Job job = job_with("");
  EXPECT_EQ(job.data, (DataSpec{.train = {"d.h5"}, .label = "y"}));
  EXPECT_EQ(job.type, ModelType::boosting);
  EXPECT_EQ(job.threshold, 0.5);
  EXPECT_FALSE(job.search);
  EXPECT_EQ(job.run, (RunSpec{.checkpoint_seconds = 60,
                              .collective_timeout_seconds = 1800,
                              .predictions = TableFormat::csv}));
  EXPECT_EQ(job.seed, 0U);
  EXPECT_EQ(job.output, "runs/example");
  EXPECT_EQ(planned_candidates(job).count, 1);
}

TEST(Job, ReadsEveryKey) {
  const Job job = whole_job(R"(
data:
  train: [a.h5, 'b-{1..3}.h5']
  label: target
  features: ecfp_*
  drop: [id]
  weight: w
  test: ${SCRATCH}/test.h5
  validation: v.h5:/group
  positive_label: sick
  missing: [-999, .inf, .nan]
model: {type: forest, task: binary, threshold: 0.25}
search:
  strategy: grid
  cv: {folds: 3, kind: kfold, shuffle: yes}
  scoring: [f1, roc_auc]
  return_train_score: True
  refit: false
run: {device: cpu, threads: 3, share_work: false, memory_limit: 1.5GiB}
seed: 9223372036854775807
output: out/here
)");
  const double infinity = std::numeric_limits<double>::infinity();
  const DataSpec data{.train = {"a.h5", "b-{1..3}.h5"},
                      .test = {"${SCRATCH}/test.h5"},
                      .validation = {"v.h5:/group"},
                      .label = "target",
                      .features = {"ecfp_*"},
                      .drop = {"id"},
                      .weight = "w",
                      .positive_label = "sick",
                      .missing = {-999, infinity}};
  EXPECT_EQ(job.data, data);
  EXPECT_EQ(job.type, ModelType::forest);
  EXPECT_EQ(job.task_hint.task, Task::binary);
  EXPECT_EQ(job.threshold, 0.25);
  EXPECT_EQ(job.search, (SearchSpec{StrategyKind::grid,
                                    10,
                                    std::nullopt,
                                    EnsembleKind::none,
                                    3,
                                    {3, FoldKind::kfold, true},
                                    {Scorer::f1, Scorer::roc_auc},
                                    true,
                                    true,
                                    false,
                                    false}));
  EXPECT_EQ(job.run, (RunSpec{.device = DeviceChoice::cpu,
                              .threads = 3,
                              .share_work = false,
                              .memory_limit_bytes = 1'610'612'736,
                              .checkpoint_seconds = 60,
                              .collective_timeout_seconds = 1800,
                              .predictions = TableFormat::csv}));
  EXPECT_EQ(job.seed, 9223372036854775807U);
  EXPECT_EQ(job.output, "out/here");
}

TEST(Job, AnEmptySearchCrossValidatesTheParams) {
  EXPECT_EQ(job_with("search: {}").search, (SearchSpec{.n_iter = 10, .factor = 3, .cv = {.folds = 5}}));
  EXPECT_FALSE(job_with("search: null").search);
}

TEST(Job, NamesKeepTheirSpelling) {
  const Job job = whole_job("data: {train: 2024, label: no, features: [y, 010, 1e3, On, 'None', 1_0]}");
  EXPECT_EQ(job.data.train, Texts{"2024"});
  EXPECT_EQ(job.data.label, "no");
  EXPECT_EQ(job.data.features, (Texts{"y", "010", "1e3", "On", "None", "1_0"}));
}

TEST(Job, SizesFollowTheirUnits) {
  const auto limit = [](const std::string& size) {
    return job_with("", {"run.memory_limit=" + size}).run.memory_limit_bytes;
  };
  EXPECT_EQ(limit("1MiB"), 1 << 20);
  EXPECT_EQ(limit("500 MB"), 500'000'000);
  EXPECT_EQ(limit("8G"), 8LL << 30);
  EXPECT_EQ(limit("2000000000"), 2'000'000'000);
}

TEST(Yaml, ReadsTheSameHoweverItWasSaved) {
  const std::string text = "data:\n  train: d.h5\n  label: \u00e9\U0001f333\n";
  const std::u16string wide = u"data:\r\n  train: d.h5\r\n  label: \u00e9\U0001f333\r\n";
  std::string little;
  std::string big;
  for (const char16_t unit : wide) {
    little += {static_cast<char>(unit & 0xffU), static_cast<char>(unit >> 8U)};
    big += {static_cast<char>(unit >> 8U), static_cast<char>(unit & 0xffU)};
  }
  const Texts forms = {
      text,
      "\xef\xbb\xbf" + text,
      "\xff\xfe" + little,
      "\xfe\xff" + big,
      "---\n" + text + "...\n",
      text + "---\n",
      "# caf\xe9\n" + text,
      "data:\r  train: d.h5\r  label: \u00e9\U0001f333",
      "{\n\t\"data\": {\n\t\t\"train\": \"d.h5\",\n\t\t\"label\": \"\u00e9\U0001f333\"\n\t}\n}"};
  for (const std::string& form : forms) {
    EXPECT_EQ(whole_job(form).data, (DataSpec{.train = {"d.h5"}, .label = "\u00e9\U0001f333"})) << form;
  }
}

TEST(Yaml, NumbersMayBeSpeltAsInPython) {
  for (const std::string spelling :
       {"1e-3", "1E-3", ".001", "+0.001", "0.00_1", "'0.001'", "np.float64(0.001)"}) {
    EXPECT_EQ(boosting_params("{'eta': " + spelling + ",}").learning_rate, 0.001) << spelling;
  }
  for (const std::string spelling : {"1000", "1_000", "1e3", "1000.0", "01000"}) {
    EXPECT_EQ(boosting_params("{n_estimators: " + spelling + "}").n_estimators, 1000) << spelling;
  }
}

TEST(Yaml, AnchorsAndMergeKeysExpand) {
  const Job job = job_with(R"(search:
  grid:
    - &base {max_depth: &depths [2, 3], gamma: [1]}
    - {gamma: [5], <<: *base, max_leaves: *depths}
)");
  ASSERT_EQ(planned_candidates(job).count, 6);
  EXPECT_EQ(planned_candidates(job).at(5).params, boosting_params("{max_depth: 3, gamma: 5, max_leaves: 3}"));
}

TEST(Params, DefaultsAreXgboostsAndScikitLearns) {
  const Params boosting{.n_estimators = 100,
                        .max_depth = 6,
                        .max_bin = 256,
                        .learning_rate = 0.3,
                        .min_child_weight = 1,
                        .reg_lambda = 1,
                        .subsample = 1,
                        .colsample_bytree = 1,
                        .colsample_bylevel = 1,
                        .colsample_bynode = 1,
                        .scale_pos_weight = 1,
                        .max_cat_to_onehot = 4,
                        .max_cat_threshold = 64,
                        .validation_fraction = 0.1,
                        .huber_slope = 1,
                        .quantile_alpha = {0.5},
                        .aft_loss_distribution_scale = 1};
  const Params forest{.n_estimators = 100,
                      .max_bin = 256,
                      .scale_pos_weight = 1,
                      .min_samples_split = {AmountKind::count, 2},
                      .min_samples_leaf = {AmountKind::count, 1},
                      .bootstrap = true};
  EXPECT_EQ(boosting_params("{}"), boosting);
  EXPECT_EQ(forest_params("{}"), forest);
}

TEST(Params, EachBoostingParameterHasItsOwnField) {
  const Params read = boosting_params(
      "{n_estimators: 7, max_depth: 0, max_bin: 2, random_state: 9, learning_rate: 0.5, max_leaves: 8, "
      "grow_policy: lossguide, min_child_weight: 2, gamma: 3, reg_lambda: 4, reg_alpha: 5, max_delta_step: "
      "6, "
      "subsample: 0.1, colsample_bytree: 0.2, colsample_bylevel: 0.3, colsample_bynode: 0.4, "
      "scale_pos_weight: balanced, base_score: 0.6, eval_metric: [error, auc], max_cat_to_onehot: 10, "
      "max_cat_threshold: 11, early_stopping_rounds: 12, validation_fraction: 0.7, category_statistics: "
      "pairs, min_child_samples: 13, bagging_freq: 14, tweedie_variance_power: 1.25, huber_slope: 15, "
      "quantile_alpha: 0.75, aft_loss_distribution: extreme, aft_loss_distribution_scale: 16}");
  const Params expected{7,
                        0,
                        2,
                        9,
                        StatisticsLevel::pairs,
                        std::nullopt,
                        0.5,
                        8,
                        GrowPolicy::lossguide,
                        2,
                        3,
                        4,
                        5,
                        6,
                        0.1,
                        0.2,
                        0.3,
                        0.4,
                        std::nullopt,
                        0.6,
                        {EvalMetric::error, EvalMetric::auc},
                        10,
                        11,
                        12,
                        0.7,
                        13,
                        14,
                        1.25,
                        15,
                        {0.75},
                        AftNoise::extreme,
                        16};
  EXPECT_EQ(read, expected);
}

TEST(Params, EachForestParameterHasItsOwnField) {
  const Params read = forest_params(
      "{max_depth: 4, min_samples_split: 0.5, min_samples_leaf: 3, max_features: log2, max_samples: 40, "
      "min_impurity_decrease: 0.25, criterion: entropy, oob_score: True, class_weight: {b: 2, 01: 0.5}}");
  const Params expected{.n_estimators = 100,
                        .max_depth = 4,
                        .max_bin = 256,
                        .scale_pos_weight = 1,
                        .min_samples_split = {AmountKind::fraction, 0.5},
                        .min_samples_leaf = {AmountKind::count, 3},
                        .max_features = Amount{AmountKind::log2},
                        .max_samples = Amount{AmountKind::count, 40},
                        .min_impurity_decrease = 0.25,
                        .criterion = Impurity::entropy,
                        .bootstrap = true,
                        .oob_score = true,
                        .class_weight = {ClassWeight::Kind::listed, {{"01", 0.5}, {"b", 2}}}};
  EXPECT_EQ(read, expected);
  EXPECT_EQ(forest_params("{class_weight: balanced}").class_weight.kind, ClassWeight::Kind::balanced);
  EXPECT_EQ(forest_params("{class_weight: balanced_subsample}").class_weight.kind,
            ClassWeight::Kind::balanced_subsample);
}

TEST(Params, OneIsACountAndOnePointZeroIsAll) {
  EXPECT_EQ(forest_params("{max_features: 1}").max_features, (Amount{AmountKind::count, 1}));
  EXPECT_EQ(forest_params("{max_features: 1.0}").max_features, (Amount{AmountKind::fraction, 1}));
  EXPECT_EQ(forest_params("{max_features: None}"), forest_params("{max_features: 1.0}"));
}

TEST(Params, NullIsTheDefault) {
  EXPECT_EQ(boosting_params("{max_depth: None, base_score: null, gamma: ~, eta: }"), boosting_params("{}"));
  EXPECT_EQ(boosting_params("{learning_rate: None, eta: 0.5}").learning_rate, 0.5);
  const Job job = job_with(
      "model: {params: {max_depth: 2, seed: 3}}\nseed: 8\n"
      "search: {grid: {max_depth: [null], seed: [null]}}");
  EXPECT_EQ(planned_candidates(job).at(0).params, boosting_params("{max_depth: 6, random_state: 8}"));
}

TEST(Params, EqualSettingsCompareEqual) {
  EXPECT_EQ(
      boosting_params("{eta: 1, lambda: 2, alpha: 3, min_split_loss: -0.0, num_boost_round: 5, n_jobs: 4}"),
      boosting_params("{learning_rate: 1.0, reg_lambda: 2, reg_alpha: 3, n_estimators: 5}"));
  EXPECT_EQ(forest_params("{n_bins: 16, split_criterion: 1, class_weight: {0: 1, 1: 2}}"),
            forest_params("{max_bin: 16, criterion: log_loss, class_weight: {1: 2.0, 0: 1}}"));
}

TEST(Params, TreesFollowTheSeedUnlessTheyHaveTheirOwn) {
  EXPECT_EQ(planned_candidates(job_with("seed: 4")).at(0).params.random_state, 4U);
  EXPECT_EQ(
      planned_candidates(job_with("seed: 4\nmodel: {params: {random_state: 0}}")).at(0).params.random_state,
      0U);
}

TEST(Params, APastedXgboostSetWorksWithOneNote) {
  const std::string pasted =
      "{'objective': 'binary:logistic', 'base_score': None, 'booster': None, 'callbacks': None, "
      "'colsample_bylevel': None, 'colsample_bynode': None, 'colsample_bytree': None, 'device': 'cuda', "
      "'early_stopping_rounds': None, 'enable_categorical': False, 'eval_metric': None, 'feature_types': "
      "None, "
      "'feature_weights': None, 'gamma': None, 'grow_policy': None, 'importance_type': None, "
      "'interaction_constraints': None, 'learning_rate': None, 'max_bin': None, 'max_cat_threshold': None, "
      "'max_cat_to_onehot': None, 'max_delta_step': None, 'max_depth': None, 'max_leaves': None, "
      "'min_child_weight': None, 'missing': nan, 'monotone_constraints': None, 'multi_strategy': None, "
      "'n_estimators': None, 'n_jobs': -1, 'num_parallel_tree': None, 'random_state': None, "
      "'reg_alpha': None, 'reg_lambda': None, 'sampling_method': None, 'scale_pos_weight': None, "
      "'subsample': None, 'tree_method': 'hist', 'validate_parameters': None, 'verbosity': None}";
  EXPECT_EQ(boosting_params(pasted), boosting_params("{objective: 'binary:logistic'}"));
  const Texts notes = notes_of("model: {params: " + pasted + "}");
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_NE(notes[0].find("device (see run.device)"), std::string::npos);
}

TEST(Params, APastedScikitLearnSetWorksWithOneNote) {
  const std::string pasted =
      "{'bootstrap': True, 'ccp_alpha': 0.0, 'class_weight': None, 'criterion': 'gini', 'max_depth': None, "
      "'max_features': 'sqrt', 'max_leaf_nodes': None, 'max_samples': None, 'min_impurity_decrease': 0.0, "
      "'min_samples_leaf': 1, 'min_samples_split': 2, 'min_weight_fraction_leaf': 0.0, 'monotonic_cst': "
      "None, "
      "'n_estimators': 100, 'n_jobs': None, 'oob_score': False, 'random_state': None, 'verbose': 0, "
      "'warm_start': False}";
  EXPECT_EQ(forest_params(pasted), forest_params("{criterion: gini, max_features: sqrt}"));
  EXPECT_EQ(notes_of("model: {type: forest, params: " + pasted + "}").size(), 1U);
}

TEST(Grid, CandidatesAreInParameterGridOrder) {
  const Job job = job_with("search: {grid: [{max_depth: [5, 3], eta: [0.2, 0.1]}, {}, {max_bin: 16}]}");
  const Texts expected = {"{eta: 0.2, max_depth: 5}",
                          "{eta: 0.2, max_depth: 3}",
                          "{eta: 0.1, max_depth: 5}",
                          "{eta: 0.1, max_depth: 3}",
                          "{}",
                          "{max_bin: 16}"};
  ASSERT_EQ(planned_candidates(job).count, 6);
  for (int i = 0; i < 6; ++i)
    EXPECT_EQ(planned_candidates(job).at(i).params, boosting_params(expected[i])) << i;
  EXPECT_EQ(job.grid_names(), (Texts{"eta", "max_bin", "max_depth"}));
  EXPECT_TRUE(planned_candidates(job).at(4).grid_values.empty());
}

TEST(Grid, OverridesParamsAndSaysSo) {
  const std::string rest = "model: {params: {max_depth: 2, gamma: 1}}\nsearch: {grid: {max_depth: [4]}}";
  EXPECT_EQ(planned_candidates(job_with(rest)).at(0).params, boosting_params("{max_depth: 4, gamma: 1}"));
  EXPECT_EQ(notes_of(rest), Texts{"search.grid overrides model.params.max_depth"});
}

TEST(Grid, ValuesAreShownAsPythonAndJsonWriteThem) {
  const Job job = job_with(
      "model: {type: forest}\n"
      "search: {grid: {bootstrap: [yes], class_weight: [{0: 1, no: 2.5}], criterion: [gini], max_depth: "
      "[None],\n"
      "                max_features: [1.0], min_impurity_decrease: [1e-5], n_jobs: [-1]}}");
  const std::vector<GridValue> expected = {
      {"bootstrap", "True", "True", "true"},
      {"class_weight", "{0: 1, 'no': 2.5}", "{0: 1, 'no': 2.5}", R"({"0": 1, "no": 2.5})"},
      {"criterion", "gini", "'gini'", "\"gini\""},
      {"max_depth", "", "None", "null"},
      {"max_features", "1.0", "1.0", "1.0"},
      {"min_impurity_decrease", "1e-05", "1e-05", "1e-05"},
      {"n_jobs", "-1", "-1", "-1"}};
  EXPECT_EQ(planned_candidates(job).at(0).grid_values, expected);
}

TEST(Grid, MayHaveAMillionCandidates) {
  const Job job = job_with(
      "search: {grid: {gamma: &ten [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], alpha: *ten, lambda: *ten, max_depth: "
      "*ten, "
      "max_leaves: *ten, seed: *ten}}");
  ASSERT_EQ(planned_candidates(job).count, 1'000'000);
  EXPECT_EQ(planned_candidates(job).at(123'456).params,
            boosting_params("{alpha: 1, gamma: 2, lambda: 3, max_depth: 4, max_leaves: 5, seed: 6}"));
}

TEST(Grid, AListOfGridsKeepsBootstrapSettingsApart) {
  const Job job =
      job_with("model: {type: forest}\nsearch: {grid: [{bootstrap: [false]}, {max_samples: [0.5]}]}");
  EXPECT_FALSE(planned_candidates(job).at(0).params.bootstrap);
  EXPECT_EQ(planned_candidates(job).at(1).params, forest_params("{max_samples: 0.5}"));
}

TEST(TaskHint, FollowsFromTheObjectiveCriterionAndScorers) {
  struct Case {
    std::string rest;
    std::optional<Task> task;
    bool needs_classes = false;
    bool needs_positive_label = false;
    std::string source;
  };
  const std::vector<Case> cases = {
      {""},
      {"search: {scoring: roc_auc}"},
      {"search: {scoring: average_precision}", {}, false, true},
      {"model: {params: {scale_pos_weight: 3}}", {}, false, true},
      {"model: {params: {scale_pos_weight: 1, eval_metric: logloss}}"},
      {"search: {scoring: neg_log_loss}", {}, true, false, "search.scoring"},
      {"search: {scoring: f1}", {}, true, true, "search.scoring"},
      {"search: {scoring: [roc_auc, r2]}", Task::regression, false, false, "search.scoring"},
      {"model: {params: {objective: 'reg:linear'}}", Task::regression, false, false,
       "model.params.objective"},
      {"search: {grid: {objective: ['multi:softmax']}}", Task::multiclass, true, false,
       "search.grid.objective"},
      {"model: {type: forest, params: {criterion: gini}}", {}, true, false, "model.params.criterion"},
      {"model: {type: forest, params: {criterion: mse}}", Task::regression, false, false,
       "model.params.criterion"},
      {"model: {task: binary}\nsearch: {scoring: accuracy}", Task::binary, true, false, "model.task"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.rest);
    const TaskHint hint = job_with(each.rest).task_hint;
    EXPECT_EQ(hint.task, each.task);
    EXPECT_EQ(hint.needs_classes, each.needs_classes);
    EXPECT_EQ(hint.needs_positive_label, each.needs_positive_label);
    EXPECT_EQ(hint.source, each.source);
  }
}

TEST(Overrides, ReplaceAddAndRemoveKeysInOrder) {
  const Job job = job_with("model: {params: {max_depth: 2, gamma: 1}}\nsearch: {cv: 4}",
                           {"model.params.max_depth=9", "model.params.max_depth=3", "model.params.gamma=null",
                            "search.cv.shuffle=true", "search.grid.eta=[0.1, 0.2]", "data.train=k=v/*.h5"});
  EXPECT_EQ(planned_candidates(job).at(1).params, boosting_params("{max_depth: 3, eta: 0.2}"));
  EXPECT_EQ(job.search->cv, (CvSpec{.folds = 4, .shuffle = true}));
  EXPECT_EQ(job.data.train, Texts{"k=v/*.h5"});
  EXPECT_FALSE(job_with("search: {cv: 4}", {"search=null"}).search);
  EXPECT_EQ(whole_job("", {"data.train=a.h5"}).data.train, Texts{"a.h5"});
}

TEST(Overrides, OfDataLeaveTheOtherKeysAlone) {
  const DataSpec base{.train = {"new.h5"}, .label = "target", .missing = {-1}};
  DataSpec expected = base;
  EXPECT_EQ(parse_data_overrides(base, {}), expected);
  expected.missing = {-999};
  EXPECT_EQ(parse_data_overrides(base, {"data.missing=[-999]"}), expected);
}

}  // namespace
}  // namespace coppice
