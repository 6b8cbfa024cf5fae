// The HDF5 layer.
#include <numeric>

#include "fixture.h"

namespace coppice {
namespace {

using hdf5::Handle;
using Names = std::vector<std::string>;
using Hdf5 = InFolder;

TEST_F(Hdf5, WhatIsWrittenIsReadBack) {
  std::vector<int32_t> numbers(300'000);
  std::iota(numbers.begin(), numbers.end(), -7);
  const Names texts = {"", "Åre", std::string(100'000, 'x')};
  write("d.h5", [&](const Handle& file) {
    const Handle group = hdf5::create_group(file, "g");
    hdf5::write_dataset(group, "numbers", numbers, hdf5::Compression::shuffle_deflate);
    hdf5::write_dataset(group, "none", std::vector<float>(), hdf5::Compression::shuffle_deflate);
    hdf5::write_texts(group, "texts", texts);
    hdf5::write_attribute(file, "number", 0.1);
    hdf5::write_text_attribute(file, "text", texts[1]);
    hdf5::write_texts_attribute(file, "texts", texts);
    hdf5::write_texts_attribute(file, "none", {});
  });
  const Handle file = hdf5::open_file("d.h5");
  EXPECT_EQ(hdf5::read_dataset<int32_t>(file, "g/numbers"), numbers);
  EXPECT_TRUE(hdf5::read_dataset<float>(file, "g/none").empty());
  EXPECT_EQ(hdf5::read_texts(file, "g/texts"), texts);
  EXPECT_EQ(hdf5::read_attribute<double>(file, "number"), 0.1);
  EXPECT_EQ(hdf5::read_text_attribute(file, "text"), texts[1]);
  EXPECT_EQ(hdf5::read_texts_attribute(file, "texts"), texts);
  EXPECT_TRUE(hdf5::read_texts_attribute(file, "none").empty());
  EXPECT_THROW(hdf5::read_attribute<int>(file, "texts"), hdf5::Error);
  EXPECT_THROW(hdf5::read_text_attribute(file, "number"), hdf5::Error);
}

TEST_F(Hdf5, AFailureIsOneLineAndPrintsNothing) {
  testing::internal::CaptureStderr();
  std::string message;
  try {
    hdf5::open_file("absent.h5");
  } catch (const hdf5::Error& error) {
    message = error.what();
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(message, "cannot open the file: No such file or directory");
}

}  // namespace
}  // namespace coppice
