#include <algorithm>
#include <optional>
#include <set>

#include "io/hdf5_api/file.h"
#include "io/write/column_file.h"

namespace coppice {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr hsize_t most_chunk_rows = 1 << 16;
constexpr std::string_view action = "write a column";

Handle copy_of(hid_t type) { return {H5Tcopy(type), action}; }

// Booleans and text are as h5py has them.
Handle stored_type(CellKind kind) {
  if (kind == CellKind::boolean) {
    Handle type(H5Tenum_create(H5T_NATIVE_INT8), action);
    for (const int8_t value : {0, 1}) {
      check(H5Tenum_insert(type.id(), value == 0 ? "FALSE" : "TRUE", &value), action);
    }
    return type;
  }
  if (kind == CellKind::text) {
    Handle type = copy_of(H5T_C_S1);
    check(H5Tset_size(type.id(), H5T_VARIABLE), action);
    check(H5Tset_cset(type.id(), H5T_CSET_UTF8), action);
    return type;
  }
  if (kind == CellKind::float32) return copy_of(H5T_NATIVE_FLOAT);
  if (kind == CellKind::float64) return copy_of(H5T_NATIVE_DOUBLE);
  return copy_of(kind == CellKind::uint64 ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64);
}

// A dataset that grows, and has no name until the file is complete.
class GrowingDataset {
 public:
  GrowingDataset(const Handle& file, CellKind kind, hsize_t chunk_rows)
      : kind_(kind), type_(stored_type(kind)) {
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE), action);
    check(H5Pset_obj_track_times(creation.id(), false), action);
    check(H5Pset_chunk(creation.id(), 1, &chunk_rows), action);
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS), action);
    check(H5Pset_chunk_cache(access.id(), 0, 0, 1), action);  // there would be one for each column
    const hsize_t unlimited = H5S_UNLIMITED;
    const Handle space(H5Screate_simple(1, &rows_, &unlimited), action);
    dataset_ = Handle(H5Dcreate_anon(file.id(), type_.id(), space.id(), creation.id(), access.id()), action);
  }

  const Handle& handle() const { return dataset_; }
  CellKind kind() const { return kind_; }
  hsize_t rows() const { return rows_; }

  void append(const Cells& cells) {
    const auto write = [&](const auto& values) {
      const hsize_t first = std::exchange(rows_, rows_ + values.size());
      check(H5Dset_extent(dataset_.id(), &rows_), action);
      transfer(H5Dwrite, first, values.size(), static_cast<const void*>(values.data()));
    };
    if (kind_ == CellKind::text) {
      std::vector<const char*> pointers(cells.size());
      std::ranges::transform(cells.texts, pointers.begin(),
                             [](const std::string& text) { return text.c_str(); });
      write(pointers);
    } else if (kind_ == CellKind::boolean) {
      write(std::vector<int8_t>(cells.integers.begin(), cells.integers.end()));
    } else if (kind_ == CellKind::float32) {
      write(std::vector<float>(cells.reals.begin(), cells.reals.end()));
    } else if (kind_ == CellKind::float64) {
      write(cells.reals);
    } else {
      write(cells.integers);
    }
  }

  // Of booleans or integers.
  std::vector<int64_t> read(hsize_t first, hsize_t count) const {
    if (kind_ == CellKind::boolean) {
      std::vector<int8_t> flags(count);
      transfer(H5Dread, first, count, flags.data());
      return {flags.begin(), flags.end()};
    }
    std::vector<int64_t> integers(count);
    transfer(H5Dread, first, count, integers.data());
    return integers;
  }

 private:
  template <class Call, class Value>
  void transfer(const Call& call, hsize_t first, hsize_t count, Value* values) const {
    const Handle in_file(H5Dget_space(dataset_.id()), action);
    check(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, &first, nullptr, &count, nullptr), action);
    const Handle in_memory(H5Screate_simple(1, &count, nullptr), action);
    check(call(dataset_.id(), type_.id(), in_memory.id(), in_file.id(), H5P_DEFAULT, values), action);
  }

  CellKind kind_;
  Handle type_;
  Handle dataset_;
  hsize_t rows_ = 0;
};

bool fits_float64(int64_t bits, CellKind kind) {
  constexpr int64_t most = int64_t{1} << 53;
  return bits <= most && bits >= (kind == CellKind::uint64 ? 0 : -most);
}

// HDF5 has no missing integer or boolean. A column that has one ends as float64 or, if that would round some
// value, as text.
class Column {
 public:
  Column(const Handle& file, CellKind kind, hsize_t chunk_rows)
      : file_(&file), chunk_rows_(chunk_rows), values_(file, kind, chunk_rows) {}

  void append(const Cells& cells) {
    if (!absent_ && std::ranges::count(cells.absent, 0) < std::ssize(cells.absent)) {
      absent_.emplace(*file_, CellKind::boolean, chunk_rows_);
      while (absent_->rows() < values_.rows()) {
        absent_->append(
            {.integers = std::vector<int64_t>(std::min(chunk_rows_, values_.rows() - absent_->rows()))});
      }
    }
    if (absent_) {
      Cells flags{.integers = {cells.absent.begin(), cells.absent.end()}};
      flags.integers.resize(cells.size());
      absent_->append(flags);
    }
    is_large_ = is_large_ || !std::ranges::all_of(cells.integers, [&](int64_t bits) {
                  return fits_float64(bits, cells.kind);
                });
    values_.append(cells);
  }

  const Handle& finish() {
    if (!absent_) return values_.handle();
    GrowingDataset merged(*file_, is_large_ ? CellKind::text : CellKind::float64, chunk_rows_);
    while (merged.rows() < values_.rows()) {
      const hsize_t count = std::min(chunk_rows_, values_.rows() - merged.rows());
      const std::vector<int64_t> flags = absent_->read(merged.rows(), count);
      Cells cells{.kind = values_.kind(),
                  .integers = values_.read(merged.rows(), count),
                  .absent = {flags.begin(), flags.end()}};
      Cells wider{.kind = merged.kind()};
      if (is_large_) {
        for (size_t row = 0; row < count; ++row) wider.texts.push_back(cells.spell(row));
      } else {
        wider.append(std::move(cells));
      }
      merged.append(wider);
    }
    values_ = std::move(merged);
    return values_.handle();
  }

 private:
  const Handle* file_;
  hsize_t chunk_rows_;
  GrowingDataset values_;
  std::optional<GrowingDataset> absent_;
  bool is_large_ = false;
};

// A dataset's name cannot be empty or a dot, or hold a slash.
std::string dataset_name(const std::string& column, std::set<std::string>& taken) {
  std::string name;
  for (const char character : column) name += character == '/' ? "%2F" : std::string(1, character);
  if (name == column && !name.empty() && name != ".") return name;
  while (name.empty() || name == "." || !taken.insert(name).second) name += '_';
  return name;
}

Handle create_ordered_file(const std::string& path) {
  const Handle creation(H5Pcreate(H5P_FILE_CREATE), action);
  check(H5Pset_obj_track_times(creation.id(), false), action);
  check(H5Pset_link_creation_order(creation.id(), H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED), action);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), action);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), "create the file"};
}

class Hdf5Columns : public ColumnFile {
 public:
  Hdf5Columns(const std::string& path, std::span<const OutputColumn> columns)
      : described_(columns.begin(), columns.end()) {
    const hdf5::Lock lock;
    file_ = create_ordered_file(path);
  }

  void write_group(std::span<const Cells> columns) override {
    const hdf5::Lock lock;
    create_columns(std::min<hsize_t>(columns[0].size(), most_chunk_rows));
    for (size_t c = 0; c < columns.size(); ++c) columns_[c].append(columns[c]);
  }

  void close() override {
    const hdf5::Lock lock;
    create_columns(1);
    const Handle in_utf8(H5Pcreate(H5P_LINK_CREATE), action);
    check(H5Pset_char_encoding(in_utf8.id(), H5T_CSET_UTF8), action);
    std::set<std::string> taken;
    for (const OutputColumn& column : described_) taken.insert(column.name);
    for (size_t c = 0; c < columns_.size(); ++c) {
      const Handle& dataset = columns_[c].finish();
      const std::string name = dataset_name(described_[c].name, taken);
      check(H5Olink(dataset.id(), file_.id(), name.c_str(), in_utf8.id(), H5P_DEFAULT), action);
      if (name != described_[c].name) hdf5::write_text_attribute(dataset, "column_name", described_[c].name);
    }
    columns_.clear();
    file_.close();
  }

 private:
  // Once the first rows show how large a chunk may be without swelling a small file.
  void create_columns(hsize_t chunk_rows) {
    if (!columns_.empty()) return;
    for (const OutputColumn& column : described_) columns_.emplace_back(file_, column.kind, chunk_rows);
  }

  std::vector<OutputColumn> described_;
  Handle file_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<ColumnFile> create_hdf5_columns(const std::string& path,
                                                std::span<const OutputColumn> columns) {
  return std::make_unique<Hdf5Columns>(path, columns);
}

}  // namespace coppice
