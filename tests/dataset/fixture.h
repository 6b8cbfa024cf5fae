// A temporary folder that all ranks share, HDF5 files written into it, and jobs that load them.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "comm/mpi/mpi_comm.h"
#include "dataset/dataset.h"
#include "io/hdf5_api/file.h"
#include "table/open_table.h"

namespace coppice {

inline constexpr float nan32 = std::numeric_limits<float>::quiet_NaN();
inline constexpr float inf32 = std::numeric_limits<float>::infinity();

struct Storage {
  hid_t type = H5T_IEEE_F32LE;
  std::vector<hsize_t> chunk;
  std::vector<H5Z_filter_t> filters;
};

hdf5::Handle put_raw(const hdf5::Handle& parent, const std::string& name, const std::vector<hsize_t>& shape,
                     hid_t memory_type, const void* values, const Storage& storage);
hdf5::Handle put(const hdf5::Handle& parent, const std::string& name, const std::vector<hsize_t>& shape,
                 const std::vector<double>& values, const Storage& storage = {});
void put_column(const hdf5::Handle& parent, const std::string& name, const std::vector<double>& values,
                hid_t type = H5T_IEEE_F32LE);

hdf5::Handle half_type();
hdf5::Handle enum_type(const std::vector<std::string>& names);  // of one byte, from 0

std::vector<double> counting(size_t size);  // from 0
std::vector<float> features_of(const Table& table);
std::vector<std::string> spelt(const Table& table, size_t exact_column);

// A dataset as if one rank held it all: train, validation, test.
struct Gathered {
  std::vector<int> codes;   // [row][feature]
  std::vector<int> labels;  // -1 for none
  std::vector<float> targets;
  std::vector<float> weights;
};

Gathered gather(Comm& comm, const Dataset& dataset);

class InFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Collective: rank 0 acts and the others wait.
  void on_root(const std::function<void()>& act);
  void write(const std::string& path, const std::function<void(const hdf5::Handle&)>& fill);
  // X counts rows in two columns.
  void write_labels(const std::string& path, const std::vector<double>& labels, hid_t type = H5T_IEEE_F32LE);

  // `data` is the inside of the job's data map, and `rest` its other keys.
  Dataset load(const std::string& data, const std::string& rest = "", const BinOptions& options = {},
               int threads = 1);
  Table open(const std::string& path, const TableRequest& request);
  Table open_chosen(const std::string& data, const TableRequest& request = {});  // as training does
  void expect_refusal(const std::function<void()>& act, const std::vector<std::string>& words);
  void expect_refusal(const std::string& data, const std::vector<std::string>& words,
                      const std::string& rest = "");

  Comm comm = world_comm();
  std::string said;
  Log log{[this](Log::Level, const std::string& text) { said += text + "\n"; }};

 private:
  std::string folder_;
  std::string previous_folder_;
};

}  // namespace coppice
