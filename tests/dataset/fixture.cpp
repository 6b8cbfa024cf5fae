#include "fixture.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "base/error.h"
#include "comm/bytes.h"
#include "io/files/find_inputs.h"

namespace coppice {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

Handle put_raw(const Handle& parent, const std::string& name, const std::vector<hsize_t>& shape,
               hid_t memory_type, const void* values, const Storage& storage) {
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), "make a space");
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), "make properties");
  if (!storage.chunk.empty()) {
    std::vector<hsize_t> chunk = storage.chunk;
    for (size_t axis = 0; axis < shape.size(); ++axis) chunk[axis] = std::min(chunk[axis], shape[axis]);
    check(H5Pset_chunk(creation.id(), static_cast<int>(shape.size()), chunk.data()), "chunk");
  }
  for (const H5Z_filter_t filter : storage.filters) {
    check(filter == H5Z_FILTER_DEFLATE ? H5Pset_deflate(creation.id(), 1)
                                       : H5Pset_filter(creation.id(), filter, H5Z_FLAG_OPTIONAL, 0, nullptr),
          "add a filter");
  }
  Handle dataset(H5Dcreate2(parent.id(), name.c_str(), storage.type, space.id(), H5P_DEFAULT, creation.id(),
                            H5P_DEFAULT),
                 "create " + name);
  if (values != nullptr)
    check(H5Dwrite(dataset.id(), memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), "write");
  return dataset;
}

Handle put(const Handle& parent, const std::string& name, const std::vector<hsize_t>& shape,
           const std::vector<double>& values, const Storage& storage) {
  return put_raw(parent, name, shape, H5T_NATIVE_DOUBLE, values.data(), storage);
}

void put_column(const Handle& parent, const std::string& name, const std::vector<double>& values,
                hid_t type) {
  put(parent, name, {values.size()}, values, {type});
}

Handle half_type() {
  Handle type(H5Tcopy(H5T_IEEE_F32LE), "copy a type");
  check(H5Tset_fields(type.id(), 15, 10, 5, 0, 10), "make float16");
  check(H5Tset_size(type.id(), 2), "make float16");
  check(H5Tset_ebias(type.id(), 15), "make float16");
  return type;
}

Handle enum_type(const std::vector<std::string>& names) {
  Handle type(H5Tenum_create(H5T_NATIVE_INT8), "make an enum");
  int8_t value = 0;
  for (const std::string& name : names) {
    check(H5Tenum_insert(type.id(), name.c_str(), &value), "make an enum");
    ++value;
  }
  return type;
}

std::vector<double> counting(size_t size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0.0);
  return values;
}

std::vector<float> features_of(const Table& table) {
  std::vector<float> values(table.rows() * table.feature_names().size());
  table.read_features({0, table.rows()}, values);
  return values;
}

std::vector<std::string> spelt(const Table& table, size_t exact_column) {
  const Cells cells = table.read_cells(exact_column, {0, table.rows()});
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (size_t row = 0; row < cells.size(); ++row) texts.push_back(cells.spell(row));
  return texts;
}

Gathered gather(Comm& comm, const Dataset& dataset) {
  Gathered all;
  const SlabView slab = dataset.slab.view();
  const auto append = [&](auto& to, const auto& mine) {
    const auto joined = all_gather_joined(comm, mine);
    to.insert(to.end(), joined.begin(), joined.end());
  };
  for (const Part* part : {&dataset.train, &dataset.validation, &dataset.test}) {
    Gathered mine;
    std::vector<int64_t> global_rows;
    for (const RowRun run : part->runs) {
      for (int32_t row = run.local_begin; row < run.local_begin + run.rows; ++row) {
        global_rows.push_back(run.global_begin + row - run.local_begin);
        for (int32_t feature = 0; feature < slab.feature_count; ++feature)
          mine.codes.push_back(slab.code(row, feature));
        mine.targets.push_back(dataset.labels[row]);
        if (!dataset.weights.empty()) mine.weights.push_back(dataset.weights[row]);
      }
    }
    EXPECT_EQ(std::ssize(global_rows), part->local_end - part->local_begin);
    int64_t expected = 0;
    int64_t misplaced = 0;
    for (const int64_t row : all_gather_joined(comm, global_rows)) misplaced += row == expected++ ? 0 : 1;
    EXPECT_EQ(misplaced, 0);
    EXPECT_EQ(expected, part->global_rows);
    append(all.codes, mine.codes);
    append(all.targets, mine.targets);
    append(all.weights, mine.weights);
  }
  for (const float target : all.targets)
    all.labels.push_back(std::isnan(target) ? -1 : static_cast<int>(target));
  return all;
}

void InFolder::SetUp() {
  if (comm.is_root()) {
    folder_ = fs::temp_directory_path() / "coppice-data-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  }
  comm.broadcast(folder_);
  previous_folder_ = fs::current_path();
  fs::current_path(folder_);
}

void InFolder::TearDown() {
  fs::current_path(previous_folder_);
  on_root([&] { fs::remove_all(folder_); });
}

void InFolder::on_root(const std::function<void()>& act) {
  comm.barrier();
  if (comm.is_root()) {
    EXPECT_NO_THROW(act());
  }
  comm.barrier();
}

void InFolder::write(const std::string& path, const std::function<void(const Handle&)>& fill) {
  on_root([&] {
    fs::create_directories(fs::absolute(path).parent_path());
    Handle file = hdf5::create_file(path);
    fill(file);
    file.close();
  });
}

void InFolder::write_labels(const std::string& path, const std::vector<double>& labels, hid_t type) {
  write(path, [&](const Handle& file) {
    std::vector<double> values;
    for (size_t row = 0; row < labels.size(); ++row) values.insert(values.end(), 2, static_cast<double>(row));
    put(file, "X", {labels.size(), 2}, values);
    put_column(file, "y", labels, type);
  });
}

Dataset InFolder::load(const std::string& data, const std::string& rest, const BinOptions& options,
                       int threads) {
  const Job job = parse_job("data: {" + data + "}\n" + rest, "job.yaml", {}, log);
  const Reading reading{comm, job.data, log, threads};
  return load_dataset(reading, find_inputs(reading, from_files()), job, options);
}

Table InFolder::open(const std::string& path, const TableRequest& request) {
  const DataSpec data{.train = {path}};
  const Reading reading{comm, data, log};
  return open_table(reading, find_input(reading, InputRole::train), request);
}

Table InFolder::open_chosen(const std::string& data, const TableRequest& request) {
  const DataSpec spec = parse_job("data: {" + data + "}", "job.yaml", {}, log).data;
  const Reading reading{comm, spec, log, 2};
  return open_table(reading, find_input(reading, InputRole::train), request,
                    {spec.features, spec.drop, spec.label});
}

void InFolder::expect_refusal(const std::function<void()>& act, const std::vector<std::string>& words) {
  std::string message = "nothing was refused";
  try {
    act();
  } catch (const InputError& error) {
    message = error.what();
  }
  for (const std::string& word : words) {
    EXPECT_NE(message.find(word), std::string::npos) << "no '" << word << "' in: " << message;
  }
  EXPECT_EQ(message.find('\n'), std::string::npos) << message;
  std::string roots = message;
  comm.broadcast(roots);
  EXPECT_EQ(message, roots);
}

void InFolder::expect_refusal(const std::string& data, const std::vector<std::string>& words,
                              const std::string& rest) {
  expect_refusal([&] { load(data, rest); }, words);
}

}  // namespace coppice
