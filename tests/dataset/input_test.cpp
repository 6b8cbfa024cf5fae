// From paths to a table: which files there are, who reads them, and the dictionaries of their categories.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "fixture.h"
#include "io/files/input_union.h"
#include "io/hdf5/pickled_names.h"
#include "table/category_coder.h"
#include "table/table_categories.h"
#include "table/table_runs.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using hdf5::Handle;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;
using namespace std::string_literals;

Floats with_missing_as(float marker, Floats values) {
  std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, marker);
  return values;
}

class Paths : public InFolder {
 protected:
  void touch(const Names& paths) {
    on_root([&] {
      for (const std::string& path : paths) {
        fs::create_directories(fs::absolute(path).parent_path());
        std::ofstream(path) << "a,b\n1,2\n";
      }
    });
  }

  Names list(const Names& entries) {
    Names names;
    for (const FoundFile& file : unite_files(comm, entries, log)) names.push_back(file.name);
    return names;
  }
};

TEST_F(Paths, EntriesKeepTheirOrderAndFilesAreInNaturalOrder) {
  touch(
      {"d/p-10", "d/p-2", "d/sub/q", "d/_SUCCESS", "d/.crc", "d/_tmp/r", "z", "odd[1]", "m08", "m10", "m11"});
  EXPECT_EQ(list({"z", "d"}), (Names{"z", "d/p-2", "d/p-10", "d/sub/q"}));
  EXPECT_EQ(list({"d/*/?"}), (Names{"d/sub/q"}));
  EXPECT_EQ(list({"d/*"}), (Names{"d/p-2", "d/p-10", "d/sub/q"}));
  EXPECT_EQ(list({"d/p-10", "./d/p-*"}), (Names{"d/p-10", "./d/p-2"}));
  EXPECT_EQ(list({"m{08..10}", "odd[1]"}), (Names{"m08", "m10", "odd[1]"}));
  EXPECT_EQ(list({"d/p-{1..9}:/a/b"}), (Names{"d/p-2:/a/b"}));
  setenv("COPPICE_TEST_FOLDER", "d/sub", 1);
  EXPECT_EQ(list({"${COPPICE_TEST_FOLDER}/q"}), (Names{"${COPPICE_TEST_FOLDER}/q"}));
  setenv("COPPICE_TEST_FOLDER", comm.is_root() ? "d/sub/" : "./d/sub", 1);
  EXPECT_EQ(list({"${COPPICE_TEST_FOLDER}"}), (Names{"${COPPICE_TEST_FOLDER}/q"}));
  setenv("COPPICE_TEST_FOLDER", "sub", 1);
  EXPECT_EQ(list({"*/${COPPICE_TEST_FOLDER}/*"}), (Names{"d/${COPPICE_TEST_FOLDER}/q"}));
}

TEST_F(Paths, WhatIsNotThereIsRefused) {
  touch({"d.csv", "empty/_SUCCESS"});
  expect_refusal("train: absent.h5", {"absent.h5", "no such file"});
  expect_refusal("train: [d.csv, 'part-*']", {"part-*", "no such file"});
  expect_refusal("train: empty", {"empty holds no files"});
  expect_refusal("train: '${COPPICE_TEST_UNSET}/d'", {"COPPICE_TEST_UNSET is not set"});
  expect_refusal("train: 'p{0..99999999999}'", {"more than"});
  expect_refusal("train: 's3://bucket/d.csv'", {"not URLs"});
  expect_refusal("train: 'd.csv:/g'", {"only an HDF5 file has groups"});
  expect_refusal("train: d.csv, format: hdf5", {"d.csv is not an HDF5 file"});
  expect_refusal("train: d.csv, expect_files: 2", {"find 1 file,", "data.expect_files is 2"});
}

TEST_F(Paths, ForeignFormatsAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"PK\x03\x04....a.csv", "truncated archive"},
      {"% iris\n\n@RELATION iris\n", "ARFF"},
      {"\x93NUMPY\x01", "NumPy"},
      {"\x80\x04\x95", "pickle"},
      {"ARROW1\0\0"s, "Arrow"},
      {"MATLAB 5.0 MAT-file", "-v7.3"},
      {"ORC\n\x1b\n", "ORC"},
      {"BZh51AY&SY", "truncated"},
      {"<?xml version", "XML"},
      {"", "no bytes"}};
  for (const auto& one : cases) {
    on_root([&] { std::ofstream("d.parquet") << one.first; });
    expect_refusal("train: d.parquet", {"d.parquet", one.second});
  }
}

TEST_F(Paths, CopiesThatDifferAreRefusedByAll) {
  setenv("COPPICE_TEST_DISK", comm.rank() == 1 ? "there" : "here", 1);
  const std::string data = "train: '${COPPICE_TEST_DISK}'";
  std::vector<double> labels(100'000);
  for (const char* path : {"here/a.h5", "there/a.h5", "here/b.h5"}) write_labels(path, labels);
  EXPECT_EQ(open_chosen(data).rows(), 200'000);
  EXPECT_EQ(open_chosen(data).is_everywhere(), comm.size() == 1);
  EXPECT_EQ(open_chosen(data + ", max_files: 1, expect_files: 2").rows(), 100'000);
  if (comm.size() == 1) return;
  labels.back() = 1;
  write_labels("there/a.h5", labels);
  expect_refusal(data, {"/a.h5 is not the same", "rank 1 on ", "there/a.h5", "here/a.h5", "other contents"});
  write_labels("there/a.h5", {0, 1});
  expect_refusal(data, {"rank 0 on ", "rank 1 on ", " bytes"});
}

TEST_F(Paths, KeyValueFoldersAreColumns) {
  write_labels("s=1/d/n=2/town=a%2Fb%/p.h5", {0});
  write_labels("s=1/d/n=10/town=__HIVE_DEFAULT_PARTITION__/p.h5", {0, 1});
  const Table table = open_chosen("train: s=1/d, features: [town, X_0, n]", {.exact = {"town", "n", "s"}});
  EXPECT_EQ(with_missing_as(-1, features_of(table)), (Floats{0, 0, 2, -1, 0, 10, -1, 1, 10}));
  EXPECT_EQ(spelt(table, 0), (Names{"a/b%", "", ""}));
  EXPECT_EQ(table.kind(1), CellKind::int64);
  EXPECT_EQ(spelt(table, 2), (Names{"1", "1", "1"}));
  EXPECT_EQ(open_chosen("train: s=1/d, drop: X").feature_names(), (Names{"n", "town"}));
  EXPECT_EQ(open_chosen("train: s=1/d/n=2, drop: X").feature_names(), (Names{"town"}));
  EXPECT_EQ(open_chosen("train: [s=1/d/n=2, s=1/d/n=10], drop: X").feature_names(), (Names{"n", "town"}));
}

// Checks that the runs cover the rows and that each rank has what it reads.
std::vector<int64_t> rows_by_rank(const std::vector<TableFile>& files, int ranks) {
  std::vector<int64_t> first_rows{0};
  for (const TableFile& file : files) first_rows.push_back(first_rows.back() + file.shape.rows);
  std::vector<int64_t> rows(ranks);
  int64_t next = 0;
  for (const ReadRun& run : plan_read_runs(files, first_rows, ranks)) {
    EXPECT_EQ(run.rows.begin, next);
    next = run.rows.end;
    rows[run.rank] += run.rows.size();
    for (size_t file = 0; file < files.size(); ++file) {
      if (first_rows[file] >= run.rows.end || first_rows[file + 1] <= run.rows.begin) continue;
      EXPECT_TRUE(files[file].holders.empty() || std::ranges::count(files[file].holders, run.rank) == 1);
    }
  }
  EXPECT_EQ(next, first_rows.back());
  return rows;
}

TEST(ReadRuns, AreAsEvenAsTheHoldersAllow) {
  using Rows = std::vector<int64_t>;
  const auto file = [](int64_t rows, std::vector<int> holders, Rows pieces = {}) {
    return TableFile{.shape = {rows}, .piece_starts = std::move(pieces), .holders = std::move(holders)};
  };
  EXPECT_EQ(rows_by_rank({file(2, {})}, 4), (Rows{0, 1, 0, 1}));
  EXPECT_EQ(rows_by_rank({file(900, {1})}, 3), (Rows{0, 900, 0}));
  EXPECT_EQ(rows_by_rank({file(500, {}), file(400, {0})}, 3), (Rows{400, 250, 250}));
  EXPECT_EQ(rows_by_rank({file(900, {0, 2}, {0, 430, 800})}, 3), (Rows{430, 0, 470}));
  for (const int64_t rows : rows_by_rank({file(600, {0, 1}), file(900, {1, 2}), file(500, {2, 3})}, 4)) {
    EXPECT_NEAR(rows, 500, 2);
  }
}

TEST(ReadRuns, CoverAnyPlacement) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int ranks = 1 + static_cast<int>(random() % 9);
    std::vector<TableFile> files(1 + random() % 12);
    for (TableFile& file : files) {
      file.shape = {static_cast<int64_t>(1 + random() % 300), static_cast<int64_t>(1 + random() % 40)};
      for (int rank = 0; rank < ranks; ++rank) {
        if (random() % 3 == 0) file.holders.push_back(rank);
      }
    }
    rows_by_rank(files, ranks);
  }
}

class Categorical : public InFolder {
 protected:
  void write_words(const std::string& path, const Names& words) {
    write(path, [&](const Handle& file) { hdf5::write_texts(file, "c", words); });
  }
  void write_numbers(const std::string& path, const std::vector<double>& numbers, hid_t type) {
    write(path, [&](const Handle& file) { put_column(file, "c", numbers, type); });
  }
};

TEST_F(Categorical, TheRarestArePooledAndTiesGoByBytes) {
  write_words("1.h5", {"z", "é", "b", "", "z", "Z"});
  write_words("2.h5", {"é", "z", "b", "a", "é"});
  write_numbers("3.h5", {nan32}, H5T_IEEE_F64LE);
  const Table table = open_chosen("train: '?.h5'", {.max_category_codes = 3});
  EXPECT_EQ(table.categories(),
            (std::vector<Categories>{{0, true, {"Z", "a", "b", "z", "é"}, {2, 2, 2, 0, 1}, 3}}));
  EXPECT_EQ(with_missing_as(-1, features_of(table)), (Floats{0, 1, 2, -1, 0, 2, 1, 0, 2, 2, 1, -1}));
  EXPECT_EQ(open_chosen("train: '?.h5'", {.max_category_codes = 4}).categories()[0].codes,
            (std::vector<uint8_t>{3, 3, 0, 1, 2}));

  const TableRequest trained{.features = {"c"}, .categories = table.categories()};
  write_words("later.h5", {"é", "never", "a"});
  EXPECT_EQ(with_missing_as(-1, features_of(open("later.h5", trained))), (Floats{1, -1, 2}));
  write_numbers("4.h5", {nan32, 7}, H5T_IEEE_F64LE);
  expect_refusal([&] { open("4.h5", trained); }, {"4.h5: 'c' is numbers there, but text in training"});
  expect_refusal([&] { open("1.h5", {.features = {"c"}}); }, {"'c' is text there, but numbers in training"});
  expect_refusal([&] { open_chosen("train: '?.h5'"); }, {"4.h5: 'c' is numbers there, but text in 1.h5"});
}

TEST_F(Categorical, ANumberIsOneCategoryWhateverItsType) {
  write_numbers("1.h5", {5, 0.1, -0.0, 1e17, -999}, H5T_IEEE_F64LE);
  write_numbers("2.h5", {5, 0.1, nan32}, H5T_IEEE_F32LE);
  write_numbers("3.h5", {5, 0, 1e17, 0x1p24, 0x1p24 + 1}, H5T_STD_I64LE);
  write_numbers("4.h5", {0.1F}, H5T_IEEE_F64LE);
  write_words("5.h5", {""});
  const Table table = open_chosen("train: '?.h5', categorical: c", {.missing = {-999}});
  EXPECT_FALSE(table.categories().at(0).are_text);
  EXPECT_EQ(table.categories()[0].values,
            (Names{"0", "0.1", "100000000000000000", "16777216", "16777217", "5"}));
  EXPECT_EQ(with_missing_as(-1, features_of(table)),
            (Floats{5, 1, 0, 2, -1, 5, 1, -1, 5, 0, 2, 3, 4, 1, -1}));
  expect_refusal([&] { open_chosen("train: 1.h5, categorical: d"); }, {"data.categorical", "'d'"});
}

TEST_F(Categorical, AnIdGivesAWarning) {
  Names ids;
  for (int row = 0; row < 5000; ++row) ids.push_back("id" + std::to_string(row));
  write_words("d.h5", ids);
  EXPECT_EQ(open_chosen("train: d.h5").categories().at(0).values.size(), ids.size());
  EXPECT_NE(said.find("'c' has 5,000 distinct values"), std::string::npos);
}

TEST(CategoryCoder, FollowsAListThatChangesBetweenTiles) {
  const std::vector<Categories> categories = {{1, true, {"a", "b"}, {0, 1}, 2}};
  const Dictionaries dictionaries(categories, {});
  CategoryCoder recoder(dictionaries, /*gives_numbers=*/false);
  Names words = {"b", "a"};
  const std::vector<const Names*> lists = {nullptr, &words};
  const auto recode = [&](const Floats& values) {
    const Tile tile = recoder.recode({.rows = {0, 2}, .values = values.data(), .words = lists});
    return with_missing_as(-1, {tile.values, tile.values + 4});
  };
  EXPECT_EQ(recode({7, 0, 8, 1}), (Floats{7, 1, 8, 0}));
  words = {"a", ""};
  EXPECT_EQ(recode({7, 0, 8, 1}), (Floats{7, 0, 8, -1}));
  words.resize(1 << 16);
  words.emplace_back("b");
  EXPECT_EQ(recode({7, 0, 8, 1 << 16}), (Floats{7, 0, 8, 1}));
}

TEST(PickledNames, AreReadOrRefused) {
  const std::string pickle = "(lp0\nV\xc5\\u20ac\\U0001f332\np1\naI-3\naS'old'\np2\na.";
  EXPECT_EQ(pickled_names(pickle), (Names{"Å€🌲", "-3", "old"}));
  for (size_t size = 0; size < pickle.size(); ++size) EXPECT_FALSE(pickled_names(pickle.substr(0, size)));
  EXPECT_FALSE(pickled_names("(lp0\n(Va\np1\nVb\np2\ntp3\na."));
  EXPECT_FALSE(pickled_names("(lp0\nV\\u12\np1\na."));
}

}  // namespace
}  // namespace coppice
