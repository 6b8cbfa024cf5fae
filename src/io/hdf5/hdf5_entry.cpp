#include "io/hdf5/hdf5_entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/hdf5_api/attributes.h"
#include "io/hdf5_api/file.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

using hdf5::find_numbers;
using hdf5::find_text;
using hdf5::Handle;

template <class Number>
std::optional<Number> find_number(const Handle& object, const std::string& name) {
  const std::vector<Number> numbers = find_numbers<Number>(object, name);
  return numbers.size() == 1 ? std::optional(numbers[0]) : std::nullopt;
}

bool is_flagged(const Handle& object, const std::string& name) {
  return find_number<int64_t>(object, name).value_or(0) != 0;
}

std::optional<int64_t> integer_marker(const Handle& dataset, const std::string& name, NumberType type) {
  if (type != NumberType::u64) return find_number<int64_t>(dataset, name);
  const auto marker = find_number<uint64_t>(dataset, name);
  return marker ? std::optional(static_cast<int64_t>(*marker)) : std::nullopt;
}

// The attributes of netCDF's conventions, and those that coppice convert adds.
void read_meaning(const Handle& dataset, Hdf5Field& field) {
  field.is_index = is_flagged(dataset, "is_index");
  if (!field.is_stored_as_numbers()) return;
  field.is_category = is_flagged(dataset, "is_category");
  for (const std::string name : {"missing_value", "_FillValue"}) {
    if (field.kind == CellKind::float32 || field.kind == CellKind::float64) {
      const auto marker = find_number<double>(dataset, name);
      if (!marker || std::isnan(*marker)) continue;
      field.missing_reals.push_back(field.kind == CellKind::float32 ? static_cast<float>(*marker) : *marker);
    } else if (const auto marker = integer_marker(dataset, name, field.type)) {
      field.missing_integers.push_back(*marker);
    }
  }
  if (!field.enum_names.empty()) {
    if (!is_flagged(dataset, "is_text")) return;
    field.kind = CellKind::text;
    field.content = CatalogColumn::Content::text;
    return;
  }
  field.scale = find_number<double>(dataset, "scale_factor").value_or(1);
  field.shift = find_number<double>(dataset, "add_offset").value_or(0);
  if (field.is_rescaled()) field.kind = CellKind::float64;
  const std::optional<std::string> units = find_text(dataset, "units");
  field.units = units.value_or("");
  TimeUnit unit = field.kind == CellKind::int64 ? TimeUnit::day : TimeUnit::microsecond;
  const std::optional<int64_t> input_ticks = find_number<int64_t>(dataset, "ticks_per_day");
  for (const TimeUnit coarser : {TimeUnit::day, TimeUnit::second, TimeUnit::millisecond}) {
    if (field.kind == CellKind::float64 && input_ticks == ticks_per_day(coarser)) unit = coarser;
  }
  if (units == "days since 1970-01-01")
    field.measure = {Quantity::date, unit, is_flagged(dataset, "has_zone")};
  if (units == "days since midnight") field.measure = {Quantity::time, unit};
  // Elsewhere a count of days is the number that a text file would have.
  if (units == "days" && hdf5::has_attribute(Handle(H5Iget_file_id(dataset.id()), "find a dataset's file"),
                                             "coppice_table_version")) {
    field.measure = {Quantity::duration, unit};
  }
}

void read_names(const Handle& object, Hdf5Entry& entry) {
  entry.name = find_text(object, "column_name").value_or(entry.name);
  entry.dataset = find_text(object, "dataset_name").value_or(entry.name);
  if (entry.shape.size() != 2 || !entry.problem.empty() || !hdf5::has_attribute(object, "feature_names"))
    return;
  try {
    entry.feature_names = hdf5::read_texts_attribute(object, "feature_names");
  } catch (const hdf5::Error& error) {
    entry.problem = fmt::format("a dataset without usable names ({})", error.what());
  }
}

// What it is, if its numbers are not what they seem.
std::string placeholder_kind(const Handle& dataset) {
  if (is_flagged(dataset, "MATLAB_empty")) return "an empty MATLAB array";
  if (find_text(dataset, "MATLAB_class") == "char") return "a MATLAB character array";
  if (hdf5::has_attribute(dataset, "MATLAB_object_decode"))
    return "a MATLAB object, such as a table or string";
  if (find_text(dataset, "NAME").value_or("").starts_with("This is a netCDF dimension but not")) {
    return "a netCDF dimension without values";
  }
  return "";
}

std::vector<int64_t> sparse_shape(const Handle& group) {
  for (const std::string name : {"shape", "h5sparse_shape"}) {
    if (hdf5::has_attribute(group, name)) return find_numbers<int64_t>(group, name);
  }
  const bool is_dataset = hdf5::has_child(group, "shape") &&
                          hdf5::shape_of(hdf5::open_dataset(group, "shape")) == std::vector<hsize_t>{2};
  return is_dataset ? hdf5::read_dataset<int64_t>(group, "shape") : std::vector<int64_t>();
}

bool says_columns(const Handle& group) {
  for (const std::string name : {"encoding-type", "h5sparse_format", "format"}) {
    if (find_text(group, name).value_or("").starts_with("csc")) return true;
  }
  return hdf5::has_attribute(group, "MATLAB_sparse") ||
         (hdf5::has_child(group, "format") &&
          hdf5::read_texts(group, "format") == std::vector<std::string>{"csc"});
}

std::string sparse_problem(const Handle& group, std::span<const int64_t> shape) {
  constexpr const char* by_columns = "a sparse matrix by columns (CSC) and not by rows, as tocsr() makes it";
  if (says_columns(group)) return by_columns;
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0 || shape[0] > max_rows) {
    return "a sparse matrix without a shape attribute of rows and columns";
  }
  std::vector<int64_t> lengths;
  for (const std::string name : {"indptr", "indices", "data"}) {
    if (!hdf5::has_child(group, name)) return "a sparse matrix without " + name;
    const Hdf5Entry part = dataset_entry(name, hdf5::open_dataset(group, name));
    const Hdf5Field& field = part.fields.at(0);
    const bool is_real = field.kind == CellKind::float32 || field.kind == CellKind::float64;
    if (part.shape.size() != 1 || part.is_compound || field.content != CatalogColumn::Content::numbers ||
        (is_real && name != "data")) {
      return fmt::format("a sparse matrix whose {} is not a list of {}", name,
                         name == "data" ? "numbers" : "integers");
    }
    lengths.push_back(part.shape[0]);
  }
  if (lengths[0] - 1 != shape[0]) {
    if (lengths[0] - 1 == shape[1]) return by_columns;
    return fmt::format("a sparse matrix of {} rows whose indptr has {} entries", shape[0], lengths[0]);
  }
  if (lengths[1] == lengths[2]) return "";
  return fmt::format("a sparse matrix with {} indices but {} values", lengths[1], lengths[2]);
}

}  // namespace

std::optional<int64_t> Hdf5Entry::length() const {
  if (!problem.empty() || form != Form::plain) return std::nullopt;
  if (shape.size() == 2 && shape[0] != 1 && shape[1] != 1) return std::nullopt;
  return shape.size() == 1 || shape[1] == 1 ? shape[0] : shape[1];
}

Hdf5Entry dataset_entry(const std::string& path, const Handle& dataset) {
  Hdf5Element element = element_of(dataset);
  Hdf5Entry entry{.path = path,
                  .name = path,
                  .fields = std::move(element.fields),
                  .is_compound = element.is_compound,
                  .is_column_major = hdf5::has_attribute(dataset, "MATLAB_class"),
                  .problem = placeholder_kind(dataset)};
  if (entry.problem.empty()) {
    for (const hsize_t size : hdf5::shape_of(dataset)) {
      entry.shape.push_back(static_cast<int64_t>(std::min<hsize_t>(size, max_rows + 1)));
    }
    if (entry.shape.empty()) {
      entry.problem = "a single value";
    } else if (entry.shape.size() > 2) {
      entry.problem = fmt::format("a {}-D dataset", entry.shape.size());
    } else if (entry.is_compound && !entry.length()) {
      entry.problem = "a 2-D dataset of compounds";
    }
  }
  read_names(dataset, entry);
  if (!entry.problem.empty() || entry.is_compound) return entry;
  read_meaning(dataset, entry.fields[0]);
  if (entry.shape.size() == 2 && entry.fields[0].is_byte() && is_flagged(dataset, "unpack_bits")) {
    entry.form = Hdf5Entry::Form::packed_bits;
  }
  return entry;
}

bool is_sparse_matrix(const Handle& group) {
  return (hdf5::has_child(group, "indptr") && hdf5::has_child(group, "indices")) ||
         hdf5::has_attribute(group, "MATLAB_sparse");
}

Hdf5Entry sparse_entry(const std::string& path, const std::string& name, const Handle& group) {
  Hdf5Entry entry{.path = path,
                  .name = name,
                  .form = Hdf5Entry::Form::sparse_rows,
                  .shape = sparse_shape(group),
                  .transposed = false};
  entry.problem = sparse_problem(group, entry.shape);
  if (entry.problem.empty()) entry.fields = element_of(hdf5::open_dataset(group, "data")).fields;
  read_names(group, entry);
  return entry;
}

}  // namespace coppice
