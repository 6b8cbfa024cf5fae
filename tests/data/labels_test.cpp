// Tasks, classes and weights.
#include <numeric>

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

}  // namespace
}  // namespace coppice
