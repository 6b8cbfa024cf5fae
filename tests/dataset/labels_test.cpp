// Tasks, classes, weights and the other roles of columns.
#include <numeric>

#include "comm/bytes.h"
#include "dataset/table_estimate.h"
#include "fixture.h"

namespace coppice {
namespace {

using hdf5::Handle;
using Names = std::vector<std::string>;

class Labels : public InFolder {
 protected:
  void write_with(const std::string& path, size_t rows, const std::function<void(const Handle&)>& fill) {
    write(path, [&](const Handle& file) {
      put_column(file, "x", std::vector(rows, 1.0));
      fill(file);
    });
  }

  void write_texts(const std::string& path, const Names& labels) {
    write_with(path, labels.size(), [&](const Handle& file) { hdf5::write_texts(file, "y", labels); });
  }

  void write_enum(const Names& names, const std::vector<int8_t>& values) {
    write_with("d.h5", values.size(), [&](const Handle& file) {
      const Handle type = enum_type(names);
      put_raw(file, "y", {values.size()}, type.id(), values.data(), {type.id()});
    });
  }

  void expect_classes(const Dataset& dataset, const Names& classes, const std::vector<int>& labels) {
    EXPECT_EQ(dataset.schema.classes, classes);
    EXPECT_EQ(gather(comm, dataset).labels, labels);
  }

  const std::string multiclass = "model: {task: multiclass}";
  const std::string by_recall = "search: {scoring: recall}";
};

TEST_F(Labels, TheTaskFollowsFromTheValues) {
  write_labels("d.h5", {2.5, -1, 2.5});
  EXPECT_EQ(load("train: d.h5").schema.task, Task::binary);
  EXPECT_EQ(load("train: d.h5", "model: {task: regression}").schema.task, Task::regression);
  write_labels("d.h5", {1, 2, 3.5});
  EXPECT_EQ(load("train: d.h5").schema.task, Task::regression);
  write_labels("d.h5", {1, 2, 3});
  expect_refusal("train: d.h5", {"'y'", "model.task"});
  EXPECT_EQ(load("train: d.h5", "search: {scoring: accuracy}").schema.task, Task::multiclass);
  expect_refusal("train: d.h5", {"3 classes"}, "model: {task: binary}");
  expect_refusal("train: d.h5", {"recall"}, by_recall);
}

TEST_F(Labels, ManyScatteredWholeNumbersAreAmounts) {
  const auto write_run = [&](int count, int step, std::vector<double> labels = {}) {
    for (int i = 0; i < count; ++i) labels.push_back(1 + i * step);
    write_labels("d.h5", labels);
  };
  write_run(40, 500);
  EXPECT_EQ(load("train: d.h5").schema.task, Task::regression);
  EXPECT_EQ(load("train: d.h5", multiclass).schema.classes.size(), 40U);
  write_run(400, 1);
  expect_refusal("train: d.h5", {"model.task"});
  write_run(400, 1, {99'999});
  expect_refusal("train: d.h5", {"model.task"});
  write_run(400, 3);
  expect_refusal("train: d.h5", {"model.task"});
  write_run(12, 100);
  expect_refusal("train: d.h5", {"model.task"});
}

TEST_F(Labels, AThousandClassesAreTheLimit) {
  std::vector<double> labels(1001);
  std::iota(labels.begin(), labels.end(), 0.0);
  write_labels("d.h5", labels);
  EXPECT_EQ(load("train: d.h5").schema.task, Task::regression);
  expect_refusal("train: d.h5", {"1,000 classes"}, multiclass);
  EXPECT_EQ(load("train: d.h5, missing: [7]", multiclass).schema.classes.size(), 1000U);
}

TEST_F(Labels, ClassesAreSortedByValueAndSpeltAlikeInEveryType) {
  write_labels("1.h5", {10, 0.1, -0.0, nan32});
  write_labels("2.h5", {0.1, 9, -999}, H5T_IEEE_F64BE);
  write_labels("3.h5", {-2, 10, 0}, H5T_STD_I16LE);
  expect_classes(load("train: '*.h5', missing: [-999]", multiclass), {"-2", "0", "0.1", "9", "10"},
                 {4, 2, 1, -1, 2, 3, -1, 0, 4, 1});
}

TEST_F(Labels, LargeIntegersAreExact) {
  write_with("d.h5", 2, [](const Handle& file) {
    hdf5::write_dataset(file, "y", std::vector{~uint64_t{0}, ~uint64_t{1}});
  });
  const Dataset dataset = load("train: d.h5, positive_label: 18446744073709551614");
  expect_classes(dataset, {"18446744073709551614", "18446744073709551615"}, {1, 0});
  EXPECT_EQ(dataset.schema.positive_class, 0);
}

TEST_F(Labels, TextEnumsAndBooleansAreClasses) {
  write_texts("d.h5", {"b", "", "a", "10"});
  expect_classes(load("train: d.h5"), {"10", "a", "b"}, {2, -1, 1, 0});
  expect_refusal("train: d.h5", {"'y' is text"}, "model: {task: regression}");
  write_enum({"red", "green", "unused"}, {0, 1, 0});
  expect_classes(load("train: d.h5"), {"green", "red"}, {1, 0, 1});
  write_enum({"FALSE", "TRUE"}, {1, 0, 1});
  write_with("t.h5", 2, [](const Handle& file) { put_column(file, "y", {0, 1}); });
  expect_classes(load("train: d.h5, test: t.h5"), {"false", "true"}, {1, 0, 1, 0, 1});
  EXPECT_EQ(load("train: d.h5, positive_label: False").schema.positive_class, 0);
  write_texts("t.h5", {"a"});
  expect_refusal("train: [d.h5, t.h5]", {"t.h5", "'y' is text"});
}

TEST_F(Labels, ThePositiveClassIsCustomaryOrNamed) {
  write_texts("d.h5", {"no", "Yes"});
  EXPECT_EQ(load("train: d.h5", by_recall).schema.positive_class, 0);
  write_labels("d.h5", {1, -1});
  EXPECT_EQ(load("train: d.h5", by_recall).schema.positive_class, 1);
  write_labels("d.h5", {1, 2});
  EXPECT_EQ(load("train: d.h5").schema.positive_class, 1);
  EXPECT_EQ(load("train: d.h5, positive_label: 1.0", by_recall).schema.positive_class, 0);
  expect_refusal("train: d.h5", {"data.positive_label", "'1', '2'"}, by_recall);
  expect_refusal("train: d.h5, positive_label: 3", {"data.positive_label", "'3'"});
  expect_refusal("train: d.h5, positive_label: 1", {"positive_label"}, "model: {task: regression}");
}

TEST_F(Labels, UnusableLabelsAreRefused) {
  write_labels("d.h5", {1, 1, nan32});
  expect_refusal("train: d.h5", {"'y'", "one class"}, "model: {task: binary}");
  expect_refusal("train: d.h5, missing: [1]", {"'y'", "missing in every row"});
  write_labels("d.h5", {0.5, 1, 2, -inf32});
  expect_refusal("train: d.h5", {"'y'", "infinite", "row 3 of d.h5"});
  write_labels("d.h5", {0, 1});
  write_labels("t.h5", {0, 1, 1e300}, H5T_IEEE_F64LE);
  expect_refusal("train: d.h5, test: t.h5", {"infinite", "row 2 of t.h5"}, "model: {task: regression}");
  write_labels("t.h5", {0, 1, 2});
  expect_refusal("train: d.h5, validation: t.h5", {"'y' is '2'", "row 2 of t.h5"});
  write_labels("t.h5", {nan32});
  expect_refusal("train: d.h5, test: t.h5", {"data.test", "missing in every row"});
}

TEST_F(Labels, WeightsAreFiniteAndNotNegativeWhereThereIsALabel) {
  const auto write_weights = [&](const std::vector<double>& weights) {
    write_with("d.h5", 3, [&](const Handle& file) {
      put_column(file, "y", {0, nan32, 1});
      put_column(file, "w", weights);
    });
  };
  write_weights({0, nan32, 2.5});
  EXPECT_EQ(gather(comm, load("train: d.h5, weight: w")).weights, (std::vector{0.0F, 0.0F, 2.5F}));
  for (const float bad : {-1.0F, nan32, inf32}) {
    write_weights({1, 1, bad});
    expect_refusal("train: d.h5, weight: w", {"weight 'w'", "row 2 of d.h5"});
  }
  write_weights({0, 1, 0});
  expect_refusal("train: d.h5, weight: w", {"weight 'w' is 0 in every"});
}

TEST_F(Labels, TheWordsTrueAndFalseAreBooleans) {
  write_texts("d.h5", {"True", "FALSE", "", "false"});
  expect_classes(load("train: d.h5"), {"false", "true"}, {1, 0, -1, 0});
  write_texts("d.h5", {"True", "False", "Maybe"});
  expect_classes(load("train: d.h5"), {"False", "Maybe", "True"}, {2, 0, 1});
}

TEST_F(Labels, EachOfAListIsAsIfItWereAlone) {
  write_with("d.h5", 4, [](const Handle& file) {
    put_column(file, "a", {1, nan32, 0, 1});
    put_column(file, "b", {0.5, 2, nan32, 7});
    put_column(file, "w", {1, 2, 3, 4});
  });
  Dataset both = load("train: d.h5, label: [a, b], weight: w");
  EXPECT_EQ(both.search_names(), (Names{"a", "b"}));
  for (const int search : {1, 0}) {
    const Dataset alone = load(search == 0 ? "train: d.h5, weight: w, label: a, drop: [b]"
                                           : "train: d.h5, weight: w, label: b, drop: [a]");
    both.prepare_search(search);
    EXPECT_EQ(both.schema, alone.schema);
    EXPECT_EQ(gather(comm, both).labels, gather(comm, alone).labels);
    EXPECT_EQ(both.weights, alone.weights);
    EXPECT_EQ(both.unlabelled_rows, 1);
    EXPECT_EQ(both.content_digest, alone.content_digest);
    EXPECT_EQ(alone.search_names(), Names{""});
  }
  expect_refusal("train: d.h5, label: [a, b], features: [x, b]", {"lists the label 'b'"});
}

TEST_F(Labels, ForEachValueTheOtherRowsHaveNone) {
  const auto write_sites = [&](const std::string& path, const std::vector<double>& labels,
                               const Names& sites) {
    write_with(path, labels.size(), [&](const Handle& file) {
      put_column(file, "y", labels);
      hdf5::write_texts(file, "site", sites);
    });
  };
  write_sites("d.h5", {0, 1, 1, nan32, 0}, {"s10", "s2", "", "s2", "s10"});
  write_sites("t.h5", {1, 0}, {"new", "s2"});
  Dataset dataset = load("train: d.h5, test: t.h5, for_each: site");
  EXPECT_EQ(dataset.search_names(), (Names{"s2", "s10"}));
  EXPECT_EQ(dataset.schema.feature_names, Names{"x"});
  expect_classes(dataset, {"0", "1"}, {-1, 1, -1, -1, -1, -1, 0});
  EXPECT_EQ(dataset.unlabelled_rows, 1);
  dataset.prepare_search(1);
  EXPECT_EQ(dataset.schema.subset, (Subset{"site", "s10"}));
  expect_classes(dataset, {"0", "1"}, {0, -1, -1, -1, 0, -1, -1});
  EXPECT_EQ(dataset.unlabelled_rows, 0);
  EXPECT_NE(said.find("no search uses 1 row of data.train"), std::string::npos) << said;

  write_with("n.h5", 4, [](const Handle& file) {
    put_column(file, "y", {0, 1, 0, 1});
    put_column(file, "dose", {0.5, -2, 0.25, -10});
  });
  EXPECT_EQ(load("train: n.h5, for_each: dose").search_names(), (Names{"-10", "-2", "0.25", "0.5"}));
}

TEST_F(Labels, AGroupHasOneKeyWhateverItsType) {
  const auto groups_of = [&](const std::function<void(const Handle&)>& put_groups) {
    write_with("d.h5", 3, [&](const Handle& file) {
      put_column(file, "y", {0, 1, 1});
      put_groups(file);
    });
    return all_gather_joined(comm,
                             std::get<static_cast<size_t>(Role::group)>(load("train: d.h5, group: g").roles));
  };
  const std::vector<int64_t> keys = {-3, 0, int64_t{1} << 60};
  EXPECT_EQ(groups_of([&](const Handle& file) { hdf5::write_dataset(file, "g", keys); }), keys);
  EXPECT_EQ(groups_of([](const Handle& file) { put_column(file, "g", {-3, -0.0, 0x1p60}); }), keys);
  EXPECT_EQ(groups_of([](const Handle& file) {
              hdf5::write_texts(file, "g", Names{"-3", "0", "1152921504606846976"});
            }),
            keys);
  const auto texts =
      groups_of([](const Handle& file) { hdf5::write_texts(file, "g", Names{"07", "7", "07"}); });
  EXPECT_TRUE(texts[0] == texts[2] && texts[0] != texts[1]);
}

TEST_F(Labels, ALabelledRowNeedsItsGroupTimeAndFold) {
  const auto write_roles = [&](const std::vector<double>& values) {
    write_with("d.h5", 3, [&](const Handle& file) {
      put_column(file, "y", {0, nan32, 1});
      put_column(file, "r", values);
    });
  };
  const std::string by_column = "search: {cv: {column: r}}";
  write_roles({-1, nan32, 4});
  const Dataset dataset = load("train: d.h5, group: r, time: r, keep: [r]", by_column);
  EXPECT_EQ(all_gather_joined(comm, column_of<Role::time>(dataset.roles)), (std::vector{-1.0, 0.0, 4.0}));
  EXPECT_EQ(all_gather_joined(comm, column_of<Role::fold>(dataset.roles)), (std::vector{-1, -1, 4}));
  EXPECT_EQ(dataset.schema.feature_names, Names{"x"});
  EXPECT_EQ(load("train: d.h5, time: r, features: [r, x]").schema.feature_names, (Names{"r", "x"}));
  write_roles({1, 1, nan32});
  expect_refusal("train: d.h5, group: r", {"group 'r' is missing in row 2 of d.h5"});
  expect_refusal("train: d.h5, time: r", {"time 'r' is missing in row 2 of d.h5"});
  expect_refusal("train: d.h5", {"fold number 'r' is missing in row 2 of d.h5"}, by_column);
  write_roles({1.5, 1, 1});
  expect_refusal("train: d.h5", {"fold number 'r' is 1.5 in row 0"}, by_column);
}

TEST_F(Labels, TheEstimateComesFirstAndChoosesTheTeams) {
  std::vector<double> labels(20'000);
  for (size_t row = 0; row < labels.size(); ++row) labels[row] = static_cast<double>(row % 7);
  write_labels("d.h5", labels);
  write_labels("t.h5", {1, 2});
  TableEstimate estimate;
  const auto admit = [&](const TableEstimate& given) {
    estimate = given;
    return 1;
  };
  const Dataset dataset = load("train: d.h5, test: t.h5", multiclass, {.admit = admit});
  EXPECT_EQ(dataset.slab.rows, 20'002);
  EXPECT_EQ(estimate.train_rows + estimate.test_rows, dataset.slab.rows);
  EXPECT_EQ(estimate.schema.classes.size(), 7U);
  EXPECT_EQ(estimate.layout.slots(), dataset.slab.slots());
  EXPECT_EQ(estimate.slab_bytes_per_row * dataset.slab.rows, dataset.slab.codes.size());
}

}  // namespace
}  // namespace coppice
