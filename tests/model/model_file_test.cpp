#include "io/model_file/model_file.h"

#include <gmock/gmock.h>

#include <fstream>
#include <functional>
#include <set>

#include "base/error.h"
#include "io/model_file/category_arrays.h"
#include "io/model_file/checked_hdf5.h"
#include "io/model_file/digest.h"
#include "io/model_file/tree_arrays.h"
#include "model/predictor.h"
#include "sample_models.h"
#include "scratch_folder.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Model read_model(const fs::path& path) { return parse_model(read_model_bytes(path), path, 2); }

auto fields_of(const TreeNode& node) {
  return std::tuple(node.feature, node.left, node.categorical ? node.set : bits_as<int32_t>(node.threshold),
                    kind_of(node));
}

bool same_tree(const Tree& a, const Tree& b) {
  return std::tie(a.first_output, a.width, a.values, a.cover, a.gain, a.sets) ==
             std::tie(b.first_output, b.width, b.values, b.cover, b.gain, b.sets) &&
         std::ranges::equal(a.nodes, b.nodes, {}, fields_of, fields_of);
}

bool same_model(const Model& a, const Model& b) {
  return std::tie(a.type, a.schema, a.threshold, a.intercept, a.job) ==
             std::tie(b.type, b.schema, b.threshold, b.intercept, b.job) &&
         std::ranges::equal(a.trees, b.trees, same_tree);
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

class ModelFile : public testing::Test {
 protected:
  std::string read_refusal() const {
    return refusal([&] { read_model(path); });
  }

  // Writes a sound model, and lets `change` at the open file.
  void write_and_change(const std::function<void(const hdf5::Handle&)>& change) const {
    write_model(path, small_boosting(), 1);
    change(hdf5::Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open"));
  }

  ScratchFolder scratch;
  fs::path path = scratch.path() / "model.h5";
};

TEST_F(ModelFile, AModelComesBackAsItWasWithTheSameDigest) {
  std::mt19937 random(2);
  Model odd_names = small_boosting();
  odd_names.schema.feature_names = {"", "\xff\n \"x\" "};
  Model no_trees = small_boosting();
  no_trees.trees.clear();
  // The last two have several chunks, and integers of 1, 2 and 4 bytes.
  for (const Model& model :
       {small_boosting(), small_forest(), small_categorical(), random_model({.categorical = 3}, random),
        odd_names, no_trees, random_model({.features = 70'000, .outputs = 3}, random),
        random_model({.type = ModelType::forest, .trees = 9, .most_nodes = 40'000}, random)}) {
    const std::string digest = write_model(path, model, 2);
    const Model read = read_model(path);
    EXPECT_TRUE(same_model(read, model));
    EXPECT_EQ(model_digest(read, 1), digest);
  }
}

TEST_F(ModelFile, ThreadsDoNotChangeItsBytes) {
  std::mt19937 random(3);
  const Model model = random_model({.most_nodes = 40'000}, random);
  write_model(path, model, 1);
  const std::string bytes = read_model_bytes(path);
  write_model(path, model, 3);
  EXPECT_TRUE(read_model_bytes(path) == bytes);
}

Model without_input_record(Model model) {
  model.schema.inputs = {.knows_quantities = false};
  return model;
}

// These files stand for the models that users have kept. Never write them again.
TEST(Format1, BoostingStillPredicts) {
  const Model model = read_model(MODEL_FOLDER "/format1_boosting.h5");
  EXPECT_TRUE(same_model(model, without_input_record(small_boosting())));
  EXPECT_THAT(Predictor(model).margins(std::vector<float>{1, 0, 2, missing}, 1), ElementsAre(-0.375, 10.5));
}

TEST(Format1, ForestStillPredicts) {
  const Model model = read_model(MODEL_FOLDER "/format1_forest.h5");
  EXPECT_TRUE(same_model(model, without_input_record(small_forest())));
  std::vector<double> probabilities(3);
  model.link().apply(Predictor(model).margins(std::vector<float>{1, 5}, 1).data(), 1, probabilities.data());
  EXPECT_THAT(probabilities, ElementsAre(0.125, 0.375, 0.5));
}

TEST(Format2, CategoriesStillPredict) {
  const Model model = read_model(MODEL_FOLDER "/format2_categories.h5");
  EXPECT_TRUE(same_model(model, without_input_record(small_categorical())));
  const std::vector<float> rows = {1, 0, 0, missing, 0, 0, 2, 2, 1, 0, 3, 2, 0, 3, 0, 0, 3, missing};
  EXPECT_THAT(Predictor(model).margins(rows, 1), ElementsAre(5, 5, 0, 1.5, 1.25, 1.25));
}

TEST_F(ModelFile, ANewerFormatIsRefusedByName) {
  write_and_change([](const hdf5::Handle& file) {
    H5Adelete(file.id(), "format_version");
    hdf5::write_attribute(file, "format_version", 99);
  });
  EXPECT_THAT(read_refusal(), AllOf(HasSubstr("format_version 99"), HasSubstr("newer coppice")));
}

TEST_F(ModelFile, OtherFilesAreRefused) {
  EXPECT_THAT(read_refusal(), AllOf(HasSubstr("model.h5"), HasSubstr("No such file")));
  std::ofstream(path) << "a,b\n1,2\n";
  EXPECT_THAT(read_refusal(), HasSubstr("not an HDF5 file"));
  hdf5::write_dataset(hdf5::create_file(path), "X", std::vector{1.0});
  EXPECT_THAT(read_refusal(), HasSubstr("not a coppice model"));
}

TEST_F(ModelFile, EditedDatasetsAreRefused) {
  const auto replacing = [&](const char* name, const std::vector<float>& values) {
    write_and_change([&](const hdf5::Handle& file) {
      H5Ldelete(file.id(), name, H5P_DEFAULT);
      checked_hdf5::write_array(file, name, values, 1);
    });
    return read_refusal();
  };
  EXPECT_THAT(replacing("values", {1, 2, 3, 4, 5}), HasSubstr("model_digest"));
  EXPECT_THAT(replacing("intercept", {}), HasSubstr("intercept has 0 entries"));
  EXPECT_THAT(replacing("classes", {1, 2}), HasSubstr("not text"));
}

TEST_F(ModelFile, AHugeUnwrittenDatasetIsRefusedBeforeItIsAllocated) {
  write_and_change([](const hdf5::Handle& file) {
    const hsize_t size = hsize_t{1} << 40;
    const hdf5::Handle space(H5Screate_simple(1, &size, nullptr), "describe");
    H5Ldelete(file.id(), "values", H5P_DEFAULT);
    H5Dclose(
        H5Dcreate2(file.id(), "values", H5T_NATIVE_FLOAT, space.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  });
  EXPECT_THAT(read_refusal(), HasSubstr("values lacks some of its entries"));
}

TEST_F(ModelFile, ATruncatedFileIsRefused) {
  write_model(path, small_forest(), 1);
  for (auto size = static_cast<int64_t>(fs::file_size(path)) - 1; size >= 0; size -= 97) {
    fs::resize_file(path, size);
    EXPECT_THAT(read_refusal(), HasSubstr("model.h5")) << size;
  }
}

TEST_F(ModelFile, AChangedByteIsRefusedOrHarmless) {
  write_model(path, small_categorical(), 1);
  const std::string sound = read_model_bytes(path);
  for (size_t at = 0; at < sound.size(); at += 13) {
    std::string bytes = sound;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
    const std::string message =
        refusal([&] { EXPECT_TRUE(same_model(parse_model(bytes, path, 1), small_categorical())); });
    EXPECT_THAT(message, testing::AnyOf("accepted", HasSubstr("is damaged"))) << at;
  }
}

TEST(TreeArrays, ArraysThatAreNotTreesAreRefused) {
  using Damage = std::pair<void (*)(TreeArrays&), const char*>;
  const std::vector<Damage> damages = {
      {[](TreeArrays& a) { a.node_offsets.clear(); }, "node_offsets has 0 entries"},
      {[](TreeArrays& a) { a.node_offsets[1] = 99; }, "node_offsets does not rise"},
      {[](TreeArrays& a) { a.node_offsets[1] = 0; }, "tree 0 cannot have 0 nodes"},
      {[](TreeArrays& a) { a.values.pop_back(); }, "value_offsets does not rise"},
      {[](TreeArrays& a) { a.first_output[1] = 1; }, "tree 1 adds to"},
      {[](TreeArrays& a) { a.width[0] = 0; }, "tree 0 adds to"},
      {[](TreeArrays& a) { a.cover.pop_back(); }, "cover has 7 entries"},
      {[](TreeArrays& a) { a.threshold.pop_back(); }, "threshold has 2 entries"},
      {[](TreeArrays& a) { std::swap(a.kind[0], a.kind[1]); }, "node 1 of tree 0 has no parent"},
      {[](TreeArrays& a) { a.kind[4] = 1; }, "splits without children"},
      {[](TreeArrays& a) { a.kind[0] = 5; }, "unknown kind 5"},
      {[](TreeArrays& a) { a.feature[2] = 2; }, "feature 2 of 2"},
      {[](TreeArrays& a) { a.feature[0] = -1; }, "feature -1 of 2"},
      {[](TreeArrays& a) { a.threshold[0] = missing; }, "no threshold"},
      {[](TreeArrays& a) { a.value_row[4] = 2; }, "predicts row 2 of 2"},
  };
  for (const auto& [damage, message] : damages) {
    TreeArrays arrays = flatten(small_boosting().trees, 1);
    damage(arrays);
    EXPECT_THAT(refusal([&] { unflatten(arrays, small_boosting().schema, 1); }), HasSubstr(message));
  }
}

TEST(TreeArrays, SetsThatDoNotFitTheirFeaturesAreRefused) {
  using Damage = std::pair<void (*)(TreeArrays&), const char*>;
  const std::vector<Damage> damages = {
      {[](TreeArrays& a) { a.sets.pop_back(); }, "set_offsets does not rise"},
      {[](TreeArrays& a) { a.kind[1] = 3; }, "one set for each"},
      {[](TreeArrays& a) { a.feature[0] = 1; }, "wrong kind of split for feature 1"},
      {[](TreeArrays& a) { a.feature[1] = 0; }, "wrong kind of split for feature 0"},
      {[](TreeArrays& a) { a.sets[0] = 0b1000; }, "beyond the 3"},
      {[](TreeArrays& a) { a.sets.back() = 0x80; }, "beyond the 3"},
  };
  const Model model = small_categorical();
  for (const auto& [damage, message] : damages) {
    TreeArrays arrays = flatten(model.trees, 1);
    damage(arrays);
    EXPECT_THAT(refusal([&] { unflatten(arrays, model.schema, 1); }), HasSubstr(message));
  }
}

TEST(CategoryArrays, ArraysThatAreNotDictionariesAreRefused) {
  using Damage = std::pair<void (*)(CategoryArrays&), const char*>;
  const std::vector<Damage> damages = {
      {[](CategoryArrays& a) { a.feature[1] = 3; }, "feature does not rise"},
      {[](CategoryArrays& a) { a.feature[1] = 0; }, "feature does not rise"},
      {[](CategoryArrays& a) { a.are_text.clear(); }, "are_text has 0 entries"},
      {[](CategoryArrays& a) { a.code_count.clear(); }, "code_count has 0 entries"},
      {[](CategoryArrays& a) { a.code_count[0] = 256; }, "its 256 codes"},
      {[](CategoryArrays& a) { a.code[0] = 3; }, "its 3 codes"},
      {[](CategoryArrays& a) { a.code.pop_back(); }, "value_offsets does not rise"},
      {[](CategoryArrays& a) { a.text.pop_back(); }, "text_offsets does not rise"},
      {[](CategoryArrays& a) { a.text[0] = 'z'; }, "out of order"},
  };
  for (const auto& [damage, message] : damages) {
    CategoryArrays arrays = flatten(small_categorical().schema.categories);
    damage(arrays);
    EXPECT_THAT(refusal([&] { unflatten(arrays, 3); }), HasSubstr(message));
  }
}

TEST(Digest, FollowsSetsButNotTheNamesOfCategories) {
  Model other = small_categorical();
  other.schema.categories[0].values[1] = "Basel";
  EXPECT_EQ(model_digest(other, 1), model_digest(small_categorical(), 1));
  other.trees[0].sets[1] = {{0b100}};
  EXPECT_NE(model_digest(other, 1), model_digest(small_categorical(), 1));
}

TEST(Digest, IgnoresWhatDoesNotChangeAMargin) {
  Model other = small_forest();
  other.schema.feature_names[0] = "renamed";
  other.job = "seed: 1";
  Tree& tree = other.trees[0];
  tree.nodes[0].bin = 9;
  tree.nodes[1].threshold = 4;  // of a leaf
  tree.cover[0] = tree.gain[0] = 99;
  tree.values.insert(tree.values.end(), {1, 0, 0});
  tree.nodes[4].left = 2;
  EXPECT_EQ(model_digest(other, 2), model_digest(small_forest(), 1));
}

TEST(Digest, FollowsAllThatDoes) {
  const std::vector<void (*)(Model&)> changes = {
      [](Model&) {},
      [](Model& m) { m.intercept[0] = 1; },
      [](Model& m) { m.trees[0].nodes[0].feature = 1; },
      [](Model& m) { m.trees[0].nodes[0].threshold = 2; },
      [](Model& m) { m.trees[0].nodes[0].missing_left = false; },
      [](Model& m) { m.trees[0].values[2] = 3; },
      [](Model& m) { m.trees[1].first_output = 1; },
      [](Model& m) { std::swap(m.trees[0], m.trees[1]); },
  };
  std::set<std::string> digests;
  for (const auto& change : changes) {
    Model model = small_boosting();
    change(model);
    digests.insert(model_digest(model, 1));
  }
  EXPECT_EQ(digests.size(), changes.size());
}

}  // namespace
}  // namespace coppice
