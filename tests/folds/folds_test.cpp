#include "folds/folds.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const float no_label = std::nanf("");

// What becomes of a row, besides the number of its fold.
constexpr int64_t unused = -1;
constexpr int64_t tested = -2;
constexpr int64_t validated = -3;
constexpr int64_t trained = -4;  // without a search

struct Case {
  std::string data;  // the job's keys under `data`, after `train`
  std::string rest;  // its other keys
  int classes = 2;   // none for a regression
  std::vector<float> train;
  std::vector<float> validation;
  std::vector<float> test;
  std::vector<float> weights;  // of the three, one after another
  std::vector<int64_t> groups;
  std::vector<double> times;
  std::vector<int32_t> fold_numbers;
  double carve = 0;  // the fraction to carve from the training rows
};

struct Split {
  std::vector<int64_t> fates;  // of the training, validation and test rows of all ranks
  RowCounts rows;
  std::vector<std::string> warnings;
  // By fold, a letter for each row: f if it is fitted, h if held out, and else a dot.
  std::vector<std::string> sides;
  std::string carved;  // the same, with h for a row that is watched
};

// Runs of one to seven rows go to random ranks. Of three or more ranks, rank 1 has none.
Part add_part(const Comm& comm, const std::vector<float>& labels, size_t first, Dataset& data,
              std::vector<size_t>& places) {
  Part part{.local_begin = static_cast<int32_t>(places.size()), .global_rows = std::ssize(labels)};
  for (size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    end = std::min(labels.size(), begin + 1 + mix64(begin) % 7);
    const auto owner = static_cast<int>(derive_key(1, begin) % comm.size());
    if (comm.rank() != (comm.size() > 2 && owner == 1 ? 0 : owner)) continue;
    part.runs.push_back({static_cast<int64_t>(begin), static_cast<int32_t>(places.size()),
                         static_cast<int32_t>(end - begin)});
    for (size_t row = begin; row < end; ++row) {
      data.labels.push_back(labels[row]);
      places.push_back(first + row);
    }
  }
  part.local_end = static_cast<int32_t>(places.size());
  return part;
}

int64_t fate_of(const Folds& folds, size_t row) {
  EXPECT_LE(folds.train[row] + folds.test[row] + folds.validation[row], 1);
  if (folds.train[row] != 0) return folds.count > 0 ? folds.fold_of_row[row] : trained;
  EXPECT_TRUE(folds.count <= 1 || folds.fold_of_row[row] == -1);
  if (folds.test[row] != 0) return tested;
  return folds.validation[row] != 0 ? validated : unused;
}

Split split(const Case& input, Comm comm = world_comm()) {
  Dataset data;
  data.schema.label_name = "y";
  if (input.classes > 0) data.schema.task = input.classes == 2 ? Task::binary : Task::multiclass;
  for (int k = 0; k < input.classes; ++k) data.schema.classes.push_back(fmt::format("c{}", k));
  std::vector<size_t> places;
  const size_t before_test = input.train.size() + input.validation.size();
  data.train = add_part(comm, input.train, 0, data, places);
  data.validation = add_part(comm, input.validation, input.train.size(), data, places);
  data.test = add_part(comm, input.test, before_test, data, places);
  const auto take = [&](const auto& all, auto& mine) {
    for (size_t row = 0; row < places.size() && !all.empty(); ++row) {
      if (places[row] < all.size()) mine.push_back(all[places[row]]);
    }
  };
  take(input.weights, data.weights);
  take(input.groups, column_of<Role::group>(data.roles));
  take(input.times, column_of<Role::time>(data.roles));
  take(input.fold_numbers, column_of<Role::fold>(data.roles));

  Log job_log;
  const std::string text = fmt::format("{{data: {{train: a.h5, {}}}, {}}}", input.data, input.rest);
  const Job job = parse_job(text, "job.yaml", {}, job_log);
  Log log;
  const Folds folds = make_folds(comm, job, data, log);
  Split result{std::vector<int64_t>(before_test + input.test.size()), folds.rows, log.warnings()};
  for (size_t row = 0; row < places.size(); ++row) result.fates[places[row]] = fate_of(folds, row);
  comm.sum(std::span(result.fates));

  const auto letters = [&](const RowMask& fitted, const RowMask& held_out) {
    std::vector<int64_t> sides(result.fates.size());
    for (size_t row = 0; row < places.size(); ++row) sides[places[row]] = fitted[row] + 2 * held_out[row];
    comm.sum(std::span(sides));
    std::string line;
    for (const int64_t side : sides) line += ".fh!"[side];
    return line;
  };
  for (int fold = 0; fold < folds.count; ++fold) {
    result.sides.push_back(letters(folds.fitted(fold), folds.held_out(fold)));
  }
  if (input.carve > 0) {
    const SetAside sides = carve_validation(comm, job, data, folds.train, input.carve);
    result.carved = letters(sides.left, sides.taken);
  }
  return result;
}

std::string refusal(const Case& input) {
  try {
    split(input);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

// Of unequal classes, with some missing.
std::vector<float> random_labels(uint64_t seed, size_t rows, int classes) {
  std::vector<float> labels(rows);
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t bits = derive_key(seed, row);
    labels[row] = bits % 11 == 0
                      ? no_label
                      : static_cast<float>(std::min((bits >> 8U) % classes, (bits >> 32U) % classes));
  }
  return labels;
}

int count_rows(const Case& input, const Split& result, int label, int64_t fate) {
  int count = 0;
  for (size_t row = 0; row < input.train.size(); ++row) {
    count += input.train[row] == static_cast<float>(label) && result.fates[row] == fate ? 1 : 0;
  }
  return count;
}

// StratifiedKFold, by its definition, over the rows whose fate is a fold.
std::vector<int64_t> reference_folds(const std::vector<float>& labels, std::vector<int64_t> fates,
                                     int folds) {
  std::vector<bool> done(labels.size());
  int64_t dealt = 0;
  for (size_t first = 0; first < labels.size(); ++first) {
    if (fates[first] < 0 || done[first]) continue;
    std::vector<size_t> members;
    std::vector<int64_t> cards;
    for (size_t row = first; row < labels.size(); ++row) {
      if (fates[row] < 0 || labels[row] != labels[first]) continue;
      members.push_back(row);
      cards.push_back(dealt++ % folds);
      done[row] = true;
    }
    std::ranges::sort(cards);
    for (size_t i = 0; i < members.size(); ++i) fates[members[i]] = cards[i];
  }
  return fates;
}

TEST(Folds, WithoutASearchOnlyLeaveOutUnlabelledRows) {
  const Split result = split({.data = "test: b.h5, validation: c.h5",
                              .train = {0, no_label, 1},
                              .validation = {no_label, 1},
                              .test = {0, 1, no_label, 1}});
  EXPECT_THAT(result.fates,
              ElementsAre(trained, unused, trained, unused, validated, tested, tested, unused, tested));
  const auto [train, test, validation, left_out] = result.rows;
  EXPECT_THAT((std::vector{train, test, validation, left_out}), ElementsAre(2, 3, 1, 3));
}

TEST(Folds, PlainOnesAreBlocksWithTheLargerFirst) {
  EXPECT_THAT(
      split({.rest = "search: {cv: 3}", .classes = 0, .train = {5, 1, no_label, 8, 2, 9, 4, 4, 7}}).fates,
      ElementsAre(0, 0, unused, 0, 1, 1, 1, 2, 2));
}

TEST(Folds, StratifiedOnesDealTheClassesInOrderOfAppearance) {
  // Class 1 comes first and gets folds 0 1 2 0; class 0 goes on with 1 2 0 1 2.
  EXPECT_THAT(split({.rest = "search: {cv: 3}", .train = {1, 0, 0, 1, 1, 0, 0, 1, 0}}).fates,
              ElementsAre(0, 0, 1, 0, 1, 1, 2, 2, 2));
}

TEST(Folds, UnshuffledOnesFollowTheDefinitionOverTheRowsThatTheTestLeaves) {
  for (int seed = 0; seed < 30; ++seed) {
    const int folds = 2 + seed % 5;
    const int classes = 2 + seed % 11;
    const bool plain = seed % 3 == 0;
    const Case input{
        .data = seed % 2 == 0 ? "test_size: 0.3" : "",
        .rest = fmt::format("search: {{cv: {{folds: {}, kind: {}}}}}", folds, plain ? "kfold" : "stratified"),
        .classes = classes,
        .train = random_labels(seed, 100 + seed, classes)};
    const std::vector<int64_t> fates = split(input).fates;
    EXPECT_EQ(fates, reference_folds(plain ? std::vector<float>(fates.size()) : input.train, fates, folds))
        << seed;
  }
}

TEST(Folds, ShuffledOnesKeepTheCountsAndDependOnTheSeedAlone) {
  const auto make = [](bool shuffle, int seed) {
    return Case{.data = "test_size: 0.25",
                .rest = fmt::format("seed: {}, search: {{cv: {{folds: 4, shuffle: {}}}}}", seed, shuffle),
                .classes = 5,
                .train = random_labels(3, 700, 5)};
  };
  const Case input = make(true, 1);
  const Split shuffled = split(input);
  const Split ordered = split(make(false, 1));
  EXPECT_EQ(shuffled.fates, split(input, Comm::alone()).fates);
  EXPECT_NE(shuffled.fates, split(make(true, 2)).fates);
  EXPECT_NE(shuffled.fates, ordered.fates);
  for (int label = 0; label < input.classes; ++label) {
    for (int fate = tested; fate < 4; ++fate) {
      EXPECT_EQ(count_rows(input, shuffled, label, fate), count_rows(input, ordered, label, fate));
    }
  }
}

TEST(Folds, EachRepeatHoldsOutEveryRowOnceInItsOwnWay) {
  for (const bool grouped : {false, true}) {
    Case input{.data = grouped ? "group: g" : "",
               .rest = "search: {cv: {folds: 2, repeats: 3}}",
               .train = random_labels(1, 60, 2)};
    for (int row = 0; row < 60; ++row) input.groups.push_back(row / 2);
    const std::vector<std::string> sides = split(input).sides;
    ASSERT_EQ(sides.size(), 6U);
    EXPECT_EQ(sides, split(input, Comm::alone()).sides);
    EXPECT_EQ(std::set(sides.begin(), sides.end()).size(), 6U);
    for (size_t fold = 0; fold < 6; fold += 2) {
      for (size_t row = 0; row < 60; ++row) {
        const std::set both = {sides[fold][row], sides[fold + 1][row]};
        EXPECT_EQ(both, (std::isnan(input.train[row]) ? std::set{'.'} : std::set{'f', 'h'}));
      }
    }
  }
}

TEST(Folds, AColumnNumbersThemAndMinusOneAlwaysTrains) {
  Case input{.rest = "search: {cv: {column: k}}",
             .train = {0, 1, 0, 1, no_label, 1},
             .groups = {1, 2, 3, 4, 5, 1},
             .fold_numbers = {7, 3, -1, 7, 5, 3}};
  EXPECT_THAT(split(input).sides, ElementsAre("fhff.h", "hffh.f"));
  input.data = "group: g";
  EXPECT_THAT(refusal(input), HasSubstr("'k' parts 1 group of 'g'"));
  input.fold_numbers.assign(6, 2);
  EXPECT_THAT(refusal(input), HasSubstr("fold 0 leaves no row to fit"));
  input.fold_numbers.assign(6, -1);
  EXPECT_THAT(refusal(input), HasSubstr("is -1 in all training rows"));
}

TEST(Folds, TheValidationRowsAreOneSplit) {
  Case input{.data = "validation: b.h5",
             .rest = "search: {cv: validation, scoring: roc_auc}",
             .train = {0, no_label, 1},
             .validation = {1, no_label, 0}};
  EXPECT_THAT(split(input).sides, ElementsAre("f.fh.h"));
  input.validation = {1};
  EXPECT_THAT(refusal(input), AllOf(HasSubstr("class 'c0'"), HasSubstr("data.validation")));
}

TEST(GroupFolds, TakeTheLargestGroupsFirstAndAmongEqualOnesTheHighestKey) {
  Case input{.data = "group: g",
             .rest = "search: {cv: 2}",
             .classes = 0,
             .train = std::vector(8, 1.5F),
             .groups = {5, -9, 5, 1LL << 60, -9, 5, 1LL << 60, 0}};
  EXPECT_THAT(split(input).fates, ElementsAre(0, 1, 0, 1, 1, 0, 1, 0));
  input.rest = "search: {cv: 5}";
  EXPECT_THAT(refusal(input), HasSubstr("5 folds are more than the 4 groups of 'g'"));
}

TEST(GroupFolds, TestRowsAndCarvedRowsKeepGroupsWholeAndShareARareClass) {
  Case input{.data = "group: g, test_size: 0.2", .rest = "search: {cv: 4}", .carve = 0.25};
  for (int group = 0; group < 300; ++group) {
    for (int row = 0; row <= group % 7; ++row) {
      input.groups.push_back(static_cast<int64_t>(mix64(group)));
      input.train.push_back(group % 15 == 0 && row == 0 ? 1 : 0);
    }
  }
  const Split result = split(input);
  const Split alone = split(input, Comm::alone());
  EXPECT_EQ(result.fates, alone.fates);
  EXPECT_EQ(result.carved, alone.carved);
  int carved_positives = 0;
  for (size_t row = 0; row < input.train.size(); ++row) {
    carved_positives += input.train[row] == 1 && result.carved[row] == 'h' ? 1 : 0;
    if (row == 0 || input.groups[row] != input.groups[row - 1]) continue;
    EXPECT_EQ(result.fates[row], result.fates[row - 1]);
    EXPECT_EQ(result.carved[row], result.carved[row - 1]);
  }
  EXPECT_EQ(carved_positives, 4);
  for (const int64_t fate : std::vector<int64_t>{tested, 0, 1, 2, 3}) {
    EXPECT_EQ(count_rows(input, result, 1, fate), 4);
    EXPECT_NEAR(count_rows(input, result, 0, fate), 235, 3);
  }
  input.rest = "seed: 1";
  EXPECT_NE(split(input).carved, result.carved);
  input.groups.assign(input.groups.size(), 3);
  EXPECT_THAT(refusal(input), HasSubstr("all in one group"));
}

Case timed(const std::string& cv, const std::vector<double>& times, const std::string& data = "") {
  return {.data = "time: t, " + data,
          .rest = "search: {scoring: neg_mean_absolute_error, cv: " + cv + "}",
          .classes = 0,
          .train = std::vector(times.size(), 1.5F),
          .times = times};
}

TEST(TimeFolds, GoByRowOrderWithoutATime) {
  const Case input{.data = "test_size: 0.1",
                   .rest = "search: {cv: {kind: time, folds: 2, gap: 1}}",
                   .train = {0, 1, no_label, 0, 1, 0, 1, 0, 1, 0}};
  EXPECT_THAT(split(input).sides, ElementsAre("ff.f.hh...", "ff.fff.hh."));
  EXPECT_EQ(split(input).fates.back(), tested);
}

TEST(TimeFolds, KeepEqualTimesTogetherAndMeasureTheGapInTime) {
  const std::vector<double> times = {30, -5, 10, 10, -0.0, 20, 10, 30, 0};
  EXPECT_THAT(split(timed("2", times)).sides, ElementsAre(".fhhf.h.f", "hffffhfhf"));
  EXPECT_THAT(split(timed("{folds: 2, gap: 10}", times)).sides, ElementsAre(".fhh..h..", "hf..fh.hf"));
  EXPECT_THAT(refusal(timed("{folds: 2, gap: 15}", times)), HasSubstr("lower search.cv.gap"));
}

TEST(TimeFolds, NeedOnlyOneMoreTimeThanFolds) {
  EXPECT_THAT(split(timed("2", {1, 1, 1, 1, 1, 1, 1, 2, 3})).sides, ElementsAre("fffffffh.", "ffffffffh"));
  EXPECT_THAT(split(timed("2", {1, 2, 3, 3, 3, 3, 3, 3, 3})).sides, ElementsAre("fh.......", "ffhhhhhhh"));
  EXPECT_THAT(refusal(timed("3", {1, 2, 3, 3, 3, 3})), HasSubstr("fewer than 4 distinct times"));
  EXPECT_THAT(refusal(timed("3", {1, 2, 3})), HasSubstr("need more than the 3 training rows"));
}

TEST(TimeFolds, HoldOutTheGroupsThatStartLaterAndFitNothingAfterTheCut) {
  Case input = timed("2", {1, 4, 3, 9, 5, 6}, "group: g");
  input.groups = {0, 0, 1, 1, 2, 2};
  EXPECT_THAT(split(input).sides, ElementsAre("f.hh..", "fff.hh"));
  input.times = {1, 2, 1, 2, 1, 2};
  EXPECT_THAT(refusal(input), HasSubstr("leave out data.group"));
}

TEST(TimeFolds, FitNoRowAsLateAsTheTestRowsOrThoseThatAreWatched) {
  Case input = timed("2", {1, 2, 9, 2, 3, 7, 3, 5, 5, 6, 7, 8}, "group: g, test_size: 0.15");
  input.rest = "";
  input.groups = {0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4};
  input.carve = 0.25;
  const Split result = split(input);
  EXPECT_THAT(result.fates, ElementsAre(trained, trained, unused, trained, trained, unused, trained, trained,
                                        trained, trained, tested, tested));
  EXPECT_THAT((std::vector{result.rows.train, result.rows.test, result.rows.left_out}), ElementsAre(8, 2, 2));
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("leaves out 2 rows")));
  EXPECT_EQ(result.carved, "ff.ff.f.hh..");
}

TEST(TimeFolds, OtherKindsSayThatTheyIgnoreTheTime) {
  const std::vector<double> times = {1, 2, 3, 4, 5, 6};
  EXPECT_THAT(split(timed("2", times)).warnings, IsEmpty());
  EXPECT_THAT(split(timed("{folds: 2, kind: kfold}", times)).warnings, ElementsAre(HasSubstr("data.time")));
}

TEST(CarvedRows, AreTheLatestOfThoseThatTheTestLeaves) {
  Case input = timed("2", {9, 1, 7, 2, 3, 7, 4, 5, 9, 6}, "test_size: 0.2");
  input.carve = 0.2;
  const Split result = split(input);
  EXPECT_EQ(result.rows.test, 2);
  EXPECT_EQ(result.fates[0], tested);
  EXPECT_EQ(result.carved, ".fhffhff.f");
}

TEST(CarvedRows, HaveEveryClassThatCanSpareARow) {
  Case input{.rest = "model: {params: {eval_metric: auc}}", .train = {1, 1}, .carve = 0.1};
  input.train.resize(40, 0);
  const std::string carved = split(input).carved;
  EXPECT_EQ(std::ranges::count(carved.substr(0, 2), 'h'), 1);
  EXPECT_EQ(std::ranges::count(carved, 'h'), 5);
  input.train[0] = 0;
  EXPECT_THAT(refusal(input), AllOf(HasSubstr("class 'c1'"), HasSubstr("eval_metric: auc")));
  input.rest = "";
  EXPECT_EQ(split(input).carved[1], 'f');
  input.carve = 0.99;
  EXPECT_THAT(refusal(input), HasSubstr("validation_fraction: 0.99 of 40 labelled rows leaves none"));
}

TEST(TestSize, RoundsUpAndGoesToTheLargestRemainders) {
  // 0.22 of 20 rows is 5. The classes' quotas are 2.5, 1.75 and 0.75.
  Case input{.data = "test_size: 0.22", .classes = 3, .train = {2, 2, 2, no_label}};
  input.train.resize(14, 0);
  input.train.resize(21, 1);
  const Split result = split(input);
  EXPECT_EQ(result.rows.test, 5);
  EXPECT_EQ(result.rows.train, 15);
  EXPECT_EQ(count_rows(input, result, 0, tested), 2);
  EXPECT_EQ(count_rows(input, result, 1, tested), 2);
  EXPECT_EQ(count_rows(input, result, 2, tested), 1);
}

TEST(TestSize, SpreadsOverARegressionsRows) {
  const Split result = split({.data = "test_size: 0.2", .classes = 0, .train = std::vector(2000, 3.5F)});
  EXPECT_EQ(std::ranges::count(result.fates, tested), 400);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(std::span(result.fates).first(1000), tested)), 200, 40);
}

TEST(Refusal, OfTooFewRows) {
  EXPECT_THAT(refusal({}), HasSubstr("data.train has no rows"));
  EXPECT_THAT(refusal({.train = {no_label, no_label}}),
              HasSubstr("data.train: 'y' is missing in all 2 rows"));
  EXPECT_THAT(refusal({.data = "test: b.h5", .train = {0, 1}, .test = {no_label}}),
              HasSubstr("data.test: 'y'"));
  EXPECT_THAT(refusal({.data = "validation: b.h5", .train = {0, 1}}),
              HasSubstr("data.validation has no rows"));
  EXPECT_THAT(refusal({.data = "test_size: 0.7", .train = {0, 1, 1}}), HasSubstr("leaves none to train on"));
  EXPECT_THAT(refusal({.rest = "search: {cv: 4}", .train = {0, 1, 1, no_label}}),
              HasSubstr("more than the 3 training rows"));
  EXPECT_THAT(refusal({.rest = "search: {cv: 3}", .train = {0, 0, 1, 1}}), HasSubstr("largest class"));
}

TEST(Refusal, OfASideWithoutWeight) {
  const std::vector<float> labels = {0, 1, 0, 1};
  EXPECT_THAT(refusal({.data = "weight: w", .train = labels, .weights = {0, 0, 0, 0}}),
              HasSubstr("training rows"));
  EXPECT_THAT(
      refusal({.data = "weight: w, test: b.h5", .train = labels, .test = {1}, .weights = {1, 1, 1, 1, 0}}),
      HasSubstr("test rows"));
  EXPECT_THAT(
      refusal({.data = "weight: w", .rest = "search: {cv: 2}", .train = labels, .weights = {1, 1, 0, 0}}),
      AllOf(HasSubstr("fold 1"), HasSubstr("data.weight")));
}

TEST(Refusal, OfAFoldWithoutAClassThatAScorerNeeds) {
  const auto search = [](const char* scorer) {
    return fmt::format("search: {{cv: 3, scoring: [{}]}}", scorer);
  };
  const std::vector<float> few_negatives = {0, 0, 1, 1, 1, 1};
  EXPECT_THAT(refusal({.rest = search("accuracy, roc_auc"), .train = few_negatives}),
              AllOf(HasSubstr("fold 2"), HasSubstr("class 'c0'"), HasSubstr("roc_auc"),
                    HasSubstr("2 training rows")));
  EXPECT_EQ(refusal({.rest = search("average_precision, neg_log_loss, f1"), .train = few_negatives}),
            "accepted");
  EXPECT_THAT(refusal({.rest = search("average_precision"), .classes = 0, .train = few_negatives}),
              AllOf(HasSubstr("fold 0"), HasSubstr("class '1'")));
  EXPECT_THAT(refusal({.data = "weight: w",
                       .rest = search("roc_auc_ovr"),
                       .classes = 3,
                       .train = {0, 1, 2, 0, 1, 2, 0, 1, 2},
                       .weights = {1, 1, 1, 1, 1, 0, 1, 1, 1}}),
              AllOf(HasSubstr("fold 1"), HasSubstr("class 'c2'")));
}

TEST(Refusal, OfWhatARegressionCannotDo) {
  const std::vector<float> bits = {0, 1, no_label, 0, 1};
  const std::string ranked = "search: {cv: 2, scoring: roc_auc}";
  EXPECT_EQ(refusal({.rest = ranked, .classes = 0, .train = bits}), "accepted");
  EXPECT_THAT(refusal({.rest = ranked, .classes = 0, .train = {0, 1, 0, 0.5, 2}}),
              HasSubstr("row 3 of data.train"));
  EXPECT_THAT(refusal({.data = "test: b.h5", .rest = ranked, .classes = 0, .train = bits, .test = {1, -1}}),
              HasSubstr("row 1 of data.test"));
  EXPECT_THAT(refusal({.rest = "model: {params: {eval_metric: auc}}", .classes = 0, .train = {0, 2}}),
              HasSubstr("eval_metric: auc"));
  EXPECT_THAT(refusal({.rest = "search: {cv: {folds: 2, kind: stratified}}", .classes = 0, .train = bits}),
              HasSubstr("stratified folds need classes"));
}

TEST(Warning, OfClassesThatSomeFitOrFoldMisses) {
  const std::vector<float> sorted = {0, 0, 0, 1, 1, 1};
  EXPECT_THAT(split({.rest = "search: {cv: 3}", .train = sorted}).warnings, IsEmpty());
  EXPECT_THAT(split({.rest = "search: {cv: 3}", .train = {0, 0, 0, 1, 1}}).warnings,
              ElementsAre("class 'c1' has only 2 training rows, fewer than the 3 folds"));
  EXPECT_THAT(split({.rest = "search: {cv: {folds: 2, kind: kfold}}", .train = sorted}).warnings,
              ElementsAre(HasSubstr("fold 0 holds out all of class 'c0'")));
  EXPECT_THAT(split({.data = "test_size: 0.75", .train = {0, 0, 0, 1}}).warnings,
              ElementsAre(HasSubstr("every row of class 'c1'")));
}

}  // namespace
}  // namespace coppice
