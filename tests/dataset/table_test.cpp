// Finding the columns of HDF5 files, reading them, and refusing what cannot be read.
#include "table/table.h"

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "fixture.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using hdf5::Handle;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

using Values = InFolder;

TEST_F(Values, EveryIntegerTypeGivesItsValues) {
  const Handle three_bytes(H5Tcopy(H5T_STD_I32LE), "copy a type");
  H5Tset_precision(three_bytes.id(), 24);
  const std::vector<std::pair<hid_t, double>> extremes = {
      {H5T_STD_U8LE, 255},     {H5T_STD_I8LE, -128},     {H5T_STD_U16BE, 65534},
      {H5T_STD_I16LE, -32768}, {H5T_STD_U32LE, 4e9},     {H5T_STD_I32BE, -2e9},
      {H5T_STD_U64LE, 0x1p63}, {H5T_STD_I64BE, -0x1p62}, {three_bytes.id(), -70000}};
  for (const auto& extreme : extremes) {
    write("d.h5",
          [&](const Handle& file) { put(file, "X", {2, 2}, {0, 1, extreme.second, 100}, {extreme.first}); });
    EXPECT_EQ(features_of(open("d.h5", {.features = {"X_0", "X_1"}})),
              (Floats{0, 1, static_cast<float>(extreme.second), 100}));
  }
}

TEST_F(Values, ZerosAndMissingValuesAreNormalised) {
  write("d.h5", [](const Handle& file) {
    put_column(file, "a", {-0.0, -999.9, -std::nan("7"), 1e300, -1e-300}, H5T_IEEE_F64LE);
    put_column(file, "b", {0x1p-24, -999.9, 65504, -inf32, -0.0}, half_type().id());
  });
  const Floats values = features_of(open("d.h5", {.features = {"a", "b"}, .missing = {-999.9}}));
  const Floats expected = {0, 0x1p-24F, nan32, -1000, nan32, 65504, inf32, -inf32, 0, 0};
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(bits_as<uint32_t>(values[i]), bits_as<uint32_t>(expected[i])) << i;
}

TEST_F(Values, ColumnsAreMatchedByNameAndKeptExactly) {
  const std::vector<int64_t> ids = {(int64_t{1} << 62) + 1, -5};
  write("1.h5", [&](const Handle& file) {
    hdf5::write_texts_attribute(put(file, "X", {2, 3}, counting(6)), "feature_names", Names{"a", "b", "c"});
    hdf5::write_dataset(file, "id", ids);
    put_column(file, "size", {0.1, nan32});
    hdf5::write_texts(file, "town", Names{"Åre", "a,b"});
  });
  write("2.h5", [](const Handle& file) { put(file, "X", {0}, {}); });
  write("3.h5", [](const Handle& file) {
    put_column(file, "c", {8});
    put(file, "a", {1, 1}, {6});
    put_column(file, "id", {7}, H5T_STD_U8LE);
    put_column(file, "size", {2});
    hdf5::write_texts(file, "town", Names{""});
  });
  const Table table = open("*.h5", {.features = {"c", "a"}, .exact = {"id", "size", "town", "a"}});
  EXPECT_EQ(features_of(table), (Floats{2, 0, 5, 3, 8, 6}));
  EXPECT_EQ(spelt(table, 0), (Names{"4611686018427387905", "-5", "7"}));
  EXPECT_EQ(spelt(table, 1), (Names{"0.1", "", "2"}));
  EXPECT_EQ(spelt(table, 2), (Names{"Åre", "a,b", ""}));
  EXPECT_EQ(spelt(table, 3), (Names{"0", "3", "6"}));
  EXPECT_EQ(table.locate(2), "row 0 of 3.h5");
  expect_refusal([&] { open("*.h5", {.features = {"a", "b", "d"}}); }, {"1.h5", "'d'"});
  expect_refusal([&] { open("*.h5", {.features = {"b"}}); }, {"3.h5", "'b'"});
}

TEST_F(Values, TheFieldsOfACompoundAreColumns) {
  struct Record {
    int16_t count;
    double size;
    uint8_t flag;
    std::array<char, 4> code;
    const char* note;
  };
  const std::vector<Record> records = {{-3, 1.5, 1, {'a', 'b', 'c', 'd'}, "one"}, {4, 2.5, 0, {'e'}, "two"}};
  for (const bool with_note : {false, true}) {
    write("d.h5", [&](const Handle& file) {
      const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Record)), "make a compound");
      const Handle text(H5Tcopy(H5T_C_S1), "copy a type");
      H5Tinsert(type.id(), "count", offsetof(Record, count), H5T_NATIVE_INT16);
      H5Tinsert(type.id(), "size", offsetof(Record, size), H5T_NATIVE_DOUBLE);
      H5Tinsert(type.id(), "flag", offsetof(Record, flag), H5T_NATIVE_B8);
      H5Tset_size(text.id(), 4);
      H5Tinsert(type.id(), "code", offsetof(Record, code), text.id());
      H5Tset_size(text.id(), H5T_VARIABLE);
      if (with_note) H5Tinsert(type.id(), "note", offsetof(Record, note), text.id());
      put_raw(hdf5::create_group(file, "g"), "t", {2}, type.id(), records.data(),
              {type.id(), {1}, {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE}});
    });
    const Table table = open(
        "d.h5:/g", {.features = {"size", "flag", "count"}, .exact = {"flag", with_note ? "note" : "code"}});
    EXPECT_EQ(features_of(table), (Floats{1.5, 1, -3, 2.5, 0, 4}));
    EXPECT_EQ(spelt(table, 0), (Names{"true", "false"}));
    EXPECT_EQ(spelt(table, 1), (with_note ? Names{"one", "two"} : Names{"abcd", "e"}));
  }
  expect_refusal("train: d.h5", {"no datasets", "d.h5:/g"});
  expect_refusal("train: 'd.h5:/h'", {"d.h5", "/h", "'g'"});
}

TEST_F(Values, WithoutALabelTheFeaturesShowWhichWayRowsGo) {
  write("d.h5", [](const Handle& file) { put(file, "X", {2, 3}, counting(6)); });
  EXPECT_EQ(features_of(open("d.h5", {.features = {"X_0", "X_1", "X_2"}})), (Floats{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(features_of(open("d.h5", {.features = {"X_0", "X_1"}})), (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(log.warnings().size(), 1U);
  write("d.h5", [](const Handle& file) { put(file, "X", {1, 3}, counting(3)); });
  EXPECT_EQ(features_of(open("d.h5", {.features = {"X_2", "X_1"}})), (Floats{2, 1}));
  EXPECT_EQ(features_of(open("d.h5", {.features = {"X"}})), (Floats{0, 1, 2}));
}

TEST_F(Values, WhatWasNeverWrittenIsZero) {
  write("d.h5", [](const Handle& file) {
    put_raw(file, "a", {3}, H5T_NATIVE_FLOAT, nullptr, {});
    put_raw(file, "b", {3}, H5T_NATIVE_FLOAT, nullptr, {H5T_IEEE_F32LE, {2}, {H5Z_FILTER_DEFLATE}});
  });
  EXPECT_EQ(features_of(open("d.h5", {.features = {"a", "b"}})), Floats(6, 0));
}

TEST_F(Values, IntegersThatFloat32WouldMergeGetAnOrigin) {
  write("d.h5", [](const Handle& file) {
    put_column(file, "id", {-0x1p24, -0x1p24 - 1}, H5T_STD_I32LE);
    put_column(file, "mass", {1e20, 2e20});
    put_column(file, "y", {0, 1});
  });
  const Dataset data = load("train: d.h5");
  ASSERT_EQ(data.schema.inputs.scales.size(), 1U);
  EXPECT_EQ(data.schema.inputs.scales[0].feature, 0);
  EXPECT_EQ(data.upper_edges[0].size(), data.upper_edges[1].size());
}

TEST_F(Values, ChunksTooTallToHoldAreReadInParts) {
  constexpr hsize_t rows = 500'000;
  constexpr hsize_t width = 9;
  write("d.h5", [](const Handle& file) {
    const Handle features =
        put(file, "X", {rows, width}, {}, {H5T_IEEE_F64LE, {rows, 1}, {H5Z_FILTER_DEFLATE}});
    const Handle last_column(H5Dget_space(features.id()), "select");
    const std::array<hsize_t, 2> start = {0, width - 1};
    const std::array<hsize_t, 2> size = {rows, 1};
    const Handle memory(H5Screate_simple(2, size.data(), nullptr), "select");
    H5Sselect_hyperslab(last_column.id(), H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr);
    H5Dwrite(features.id(), H5T_NATIVE_DOUBLE, memory.id(), last_column.id(), H5P_DEFAULT,
             counting(rows).data());
  });
  const Table table = open("d.h5", {.features = {"X_8"}});
  EXPECT_EQ(table.blocks({0, rows}), (std::vector<RowRange>{{0, 250'000}, {250'000, 500'000}}));
  Floats values(2);
  table.read_features({249'999, 250'001}, values);
  EXPECT_EQ(values, (Floats{249'999, 250'000}));
}

TEST_F(Values, SharesAndBlocksFollowChunksWhereThatKeepsThemEven) {
  write("d.h5", [](const Handle& file) {
    put_raw(file, "fine", {1'000'000}, H5T_NATIVE_FLOAT, nullptr, {H5T_IEEE_F32LE, {3000}});
    put_raw(file, "coarse", {1'000'000}, H5T_NATIVE_FLOAT, nullptr, {H5T_IEEE_F32LE, {400'000}});
  });
  const Table fine = open("d.h5", {.features = {"fine"}});
  for (const ReadRun& run : fine.read_runs()) EXPECT_EQ(run.rows.begin % 3000, 0);
  const Table coarse = open("d.h5", {.features = {"coarse"}});
  EXPECT_EQ(coarse.read_runs().front().rows, (RowRange{0, 1'000'000 / comm.size()}));
  EXPECT_EQ(coarse.blocks({5, 900'000}),
            (std::vector<RowRange>{{5, 400'000}, {400'000, 800'000}, {800'000, 900'000}}));
  EXPECT_EQ(coarse.blocks({0, 900'000}, 500'000), (std::vector<RowRange>{{0, 800'000}, {800'000, 900'000}}));
}

class Choosing : public InFolder {
 protected:
  Names features(const std::string& keys) { return load("train: d.h5, " + keys).schema.feature_names; }
};

TEST_F(Choosing, ColumnsAreTakenInNaturalOrderOrAsListed) {
  write("d.h5", [](const Handle& file) {
    for (const char* name : {"c10", "c2", "w", "y"}) put_column(file, name, {0, 1, 1});
    put(file, "tall", {3, 1}, counting(3));
    put(file, "wide", {1, 3}, counting(3));
    put(file, "cube", {1, 1, 1}, {0});
  });
  EXPECT_EQ(features("weight: w"), (Names{"c2", "c10", "tall", "wide"}));
  EXPECT_NE(said.find("'cube'"), std::string::npos);
  EXPECT_EQ(features("drop: ['c*', wide]"), (Names{"tall", "w"}));
  EXPECT_EQ(features("weight: w, features: ['w*', c10, '*'], drop: tall"), (Names{"wide", "c10", "c2"}));
  EXPECT_EQ(features("weight: w, features: w"), (Names{"w"}));
  expect_refusal("train: d.h5, features: [c2, tal]", {"data.features", "'tal'", "did you mean 'tall'"});
  expect_refusal("train: d.h5, drop: 'z*'", {"data.drop", "'z*'"});
  expect_refusal("train: d.h5, drop: '*'", {"no features"});
  expect_refusal("train: d.h5, features: cube", {"'cube' is a 3-D dataset"});
  expect_refusal("train: d.h5, label: target", {"d.h5", "'target'"});
}

TEST_F(Choosing, AMatrixAloneIsTheDefaultAndTwoNeedAChoice) {
  write("d.h5", [](const Handle& file) {
    put(file, "A", {3, 2}, {0, 0.5, 1, 1.5, 2, 2.5});
    hdf5::write_texts_attribute(put(file, "B", {2, 3}, counting(6)), "feature_names", Names{"p", "q"});
    put_column(file, "id", counting(3));
    put(file, "y", {1, 3}, {0, 1, 1});
  });
  expect_refusal("train: d.h5", {"'A', 'B'", "data.features"});
  EXPECT_EQ(features("drop: A"), (Names{"p", "q"}));
  EXPECT_NE(said.find("'id'"), std::string::npos);
  EXPECT_EQ(features("features: [q, id, A]"), (Names{"q", "id", "A_0", "A_1"}));
  EXPECT_EQ(gather(comm, load("train: d.h5, features: A, label: A_1")).targets, (Floats{0.5, 1.5, 2.5}));
}

class Refusing : public InFolder {
 protected:
  // d.h5 has three labels and whatever `fill` adds.
  void expect_refusal_of(const std::function<void(const Handle&)>& fill, const Names& words) {
    write("d.h5", [&](const Handle& file) {
      put_column(file, "y", {0, 1, 1});
      fill(file);
    });
    expect_refusal("train: d.h5", words);
  }
};

TEST_F(Refusing, LayoutsThatCannotBeRead) {
  const auto named = [](const Names& names) {
    return [names](const Handle& file) {
      hdf5::write_texts_attribute(put(file, "X", {3, 2}, counting(6)), "feature_names", names);
    };
  };
  expect_refusal_of([](const Handle& file) { put(file, "X", {7, 2}, counting(14)); },
                    {"d.h5", "'X' has 7", "'y' has 3"});
  expect_refusal_of(named({"a", "b", "c"}), {"feature_names", "3 names"});
  expect_refusal_of(named({"a", "a"}), {"two columns named 'a'"});
  expect_refusal_of([](const Handle& file) { put(file, "X", {3, 2}, {}, {H5T_IEEE_F32LE, {1, 2}, {32001}}); },
                    {"'X'", "filter", "32001"});
  expect_refusal_of([](const Handle& file) { put(file, "X", {3, 5'000'000}, {}); }, {"2^22 features"});
  expect_refusal_of(
      [](const Handle& file) { H5Lcreate_soft("/gone", file.id(), "a", H5P_DEFAULT, H5P_DEFAULT); },
      {"'a' is a link"});
  expect_refusal_of(
      [](const Handle& file) {
        const Handle group = hdf5::create_group(file, "X");
        for (const char* name : {"data", "indices", "indptr"}) put_column(group, name, {0});
      },
      {"'X' is a sparse matrix without a shape"});
  write("d.h5", [](const Handle& file) {
    hdf5::write_text_attribute(hdf5::create_group(file, "df"), "pandas_type", "wide");
  });
  expect_refusal("train: d.h5", {"'df'", "pandas"});
  expect_refusal("train: 'd.h5:/df'", {"d.h5:/df", "pandas"});
}

TEST_F(Refusing, FilesThatDisagreeOrHaveNoRows) {
  write_labels("a.h5", {0, 1});
  write_labels("none.h5", {});
  write("wide.h5", [](const Handle& file) {
    put(file, "X", {2, 3}, counting(6));
    put_column(file, "y", {0, 1});
  });
  EXPECT_EQ(load("train: [none.h5, a.h5]").train.global_rows, 2);
  expect_refusal("train: none.h5", {"data.train", "no rows"});
  expect_refusal("train: a.h5, test: none.h5", {"data.test", "no rows"});
  expect_refusal("train: [a.h5, wide.h5]", {"wide.h5", "'X_2'"});
  expect_refusal("train: [wide.h5, a.h5]", {"a.h5", "'X_2'"});
}

TEST_F(Refusing, AVirtualDatasetWhoseSourceIsGone) {
  write_labels("d/source.h5", {0, 1, 1});
  write("d/virtual.h5", [](const Handle& file) {
    const std::array<hsize_t, 2> shape = {3, 2};
    const Handle space(H5Screate_simple(2, shape.data(), nullptr), "make a space");
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE), "make properties");
    H5Fset_libver_bounds(file.id(), H5F_LIBVER_V18, H5F_LIBVER_LATEST);
    H5Pset_virtual(creation.id(), space.id(), "source.h5", "X", space.id());
    Handle(H5Dcreate2(file.id(), "X", H5T_IEEE_F32LE, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT),
           "create X")
        .close();
    put_column(file, "y", {0, 1, 1});
  });
  EXPECT_EQ(load("train: d/virtual.h5").upper_edges[0], (Floats{0.5, 1.5, inf32}));
  on_root([] { fs::remove("d/source.h5"); });
  expect_refusal("train: d/virtual.h5", {"'X'", "source.h5"});
}

TEST_F(Refusing, TooManyRows) {
  for (const int power : {36, 41}) {
    write("d.h5", [&](const Handle& file) {
      for (const char* name : {"a", "y"}) put(file, name, {hsize_t{1} << power}, {}, {H5T_STD_U8LE, {1024}});
    });
    expect_refusal("train: d.h5", {power == 36 ? "2^31" : "2^40"});
  }
}

TEST_F(Refusing, DamageThatOnlyOneRankMeets) {
  haddr_t last_chunk = 0;
  write("d.h5", [&](const Handle& file) {
    const Handle features =
        put(file, "X", {3000, 2}, counting(6000), {H5T_IEEE_F32LE, {100, 2}, {H5Z_FILTER_DEFLATE}});
    put_column(file, "y", counting(3000));
    const std::array<hsize_t, 2> start = {2900, 0};
    unsigned mask = 0;
    hsize_t size = 0;
    H5Dget_chunk_info_by_coord(features.id(), start.data(), &mask, &last_chunk, &size);
  });
  on_root(
      [&] { std::fstream("d.h5").seekp(static_cast<std::streamoff>(last_chunk) + 20) << "damaged here"; });
  expect_refusal([&] { load("train: d.h5", "", {}, 2); }, {"d.h5", "'X'", "damaged"});
  on_root([] { fs::resize_file("d.h5", fs::file_size("d.h5") / 2); });
  expect_refusal("train: d.h5", {"d.h5", "truncated"});
}

}  // namespace
}  // namespace coppice
