#include "hdf5_table/hdf5_layout.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "hdf5/file.h"
#include "hdf5_table/hdf5_element.h"
#include "source/data_limits.h"

namespace coppice {
namespace {

using hdf5::Handle;

// A member of the group.
struct Entry {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<Hdf5Field> fields;
  bool is_compound = false;
  std::optional<std::vector<std::string>> feature_names;
  bool is_sparse_matrix = false;
  std::string problem;  // why it gives no columns

  // Its length if it is 1-D, or a single row or column.
  std::optional<int64_t> length() const {
    if (!problem.empty() || (shape.size() == 2 && shape[0] != 1 && shape[1] != 1)) return std::nullopt;
    return shape.size() == 1 || shape[1] == 1 ? shape[0] : shape[1];
  }
};

struct Contents {
  std::vector<Entry> entries;
  std::vector<std::string> groups;
  std::vector<std::string> pandas_groups;
};

[[noreturn]] void refuse_pandas(const std::string& where) {
  throw InputError(
      "{} was written by pandas' to_hdf, whose layout this version does not read; store the "
      "columns as datasets, with h5py for example",
      where);
}

Handle open_table_group(const FoundFile& file) {
  if (access(file.path.c_str(), R_OK) != 0) {
    throw InputError("cannot read {}: {}", file.path, std::generic_category().message(errno));
  }
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file.path, ignored) || !hdf5::is_hdf5(file.path)) {
    throw InputError(
        "{} is not an HDF5 file, and this version reads HDF5 only; store the features as a "
        "dataset X and the labels as y, with h5py for example",
        file.path);
  }
  const Handle root = hdf5::open_file(file.path);
  try {
    return hdf5::open_group(root, file.group.empty() ? "/" : file.group);
  } catch (const hdf5::Error& error) {
    if (file.group.empty()) throw;
    throw InputError(
        "{}: {}; after the colon, name the group that holds the datasets (the file's top has {})", file.path,
        error.what(), some_names(hdf5::children_of(root).names));
  }
}

Entry dataset_entry(const std::string& name, const Handle& dataset) {
  Hdf5Element element = element_of(dataset);
  Entry entry{.name = name, .fields = std::move(element.fields), .is_compound = element.is_compound};
  for (const hsize_t size : hdf5::shape_of(dataset)) {
    entry.shape.push_back(static_cast<int64_t>(std::min<hsize_t>(size, max_rows + 1)));
  }
  if (entry.shape.empty()) {
    entry.problem = "a single value";
  } else if (entry.shape.size() > 2) {
    entry.problem = fmt::format("a {}-D dataset", entry.shape.size());
  } else if (entry.is_compound && !entry.length()) {
    entry.problem = "a 2-D dataset of compounds";
  } else if (entry.shape.size() == 2 && hdf5::has_attribute(dataset, "feature_names")) {
    entry.feature_names.emplace();
    try {
      entry.feature_names = hdf5::read_texts_attribute(dataset, "feature_names");
    } catch (const hdf5::Error& error) {
      entry.problem = fmt::format("a dataset without usable names ({})", error.what());
    }
  }
  return entry;
}

void add_member(const Handle& group, const std::string& name, Contents& contents) {
  const hdf5::Lock lock;
  const Handle object(H5Oopen(group.id(), name.c_str(), H5P_DEFAULT), "open " + in_quotes(name));
  const H5I_type_t kind = H5Iget_type(object.id());
  if (kind == H5I_DATASET) contents.entries.push_back(dataset_entry(name, object));
  if (kind != H5I_GROUP) return;
  if (hdf5::has_attribute(object, "pandas_type")) {
    contents.pandas_groups.push_back(name);
  } else if (hdf5::has_child(object, "indptr") && hdf5::has_child(object, "indices")) {
    contents.entries.push_back({.name = name,
                                .is_sparse_matrix = true,
                                .problem = "a sparse (CSR) matrix, which this version does not read"});
  } else {
    contents.groups.push_back(name);
  }
}

// A link that leads nowhere matters only if it is used. Damage always does.
bool is_dangling(const Handle& group, const std::string& name) {
  const hdf5::Lock lock;
  H5L_info_t link{};
  hdf5::check(H5Lget_info(group.id(), name.c_str(), &link, H5P_DEFAULT), "open " + in_quotes(name));
  return link.type != H5L_TYPE_HARD && H5Oexists_by_name(group.id(), name.c_str(), H5P_DEFAULT) <= 0;
}

Contents contents_of(const Handle& group) {
  hdf5::Children children = hdf5::children_of(group);
  if (!children.in_creation_order) std::ranges::sort(children.names, natural_less);
  Contents contents;
  for (const std::string& name : children.names) {
    if (is_dangling(group, name)) {
      // It counts as a column, so that a lost feature is an error and not a smaller model.
      const Hdf5Field lost{.content = CatalogColumn::Content::unreadable,
                           .problem = "a link to something that is not there"};
      contents.entries.push_back({.name = name, .shape = {1}, .fields = {lost}});
    } else {
      add_member(group, name, contents);
    }
  }
  return contents;
}

bool is_training(const ColumnHints& hints) {
  return std::ranges::find(hints.wanted, hints.label) != hints.wanted.end();
}

std::optional<int64_t> length_of_any(const std::vector<Entry>& entries, std::span<const std::string> names) {
  const std::unordered_set<std::string_view> wanted(names.begin(), names.end());
  for (const Entry& entry : entries) {
    const auto is_wanted = [&](const Hdf5Field& field) {
      return field.content != CatalogColumn::Content::unreadable &&
             wanted.contains(entry.is_compound ? field.name : entry.name);
    };
    if (entry.length() && std::ranges::any_of(entry.fields, is_wanted)) return entry.length();
  }
  return std::nullopt;
}

// The table's rows, if a column that stands alone shows them.
std::optional<int64_t> evident_rows(const std::vector<Entry>& entries, const ColumnHints& hints) {
  if (const auto rows = length_of_any(entries, std::span(&hints.label, 1))) return rows;
  return length_of_any(entries, hints.wanted);
}

std::string default_name(const Entry& entry, int64_t index) {
  return fmt::format("{}_{}", entry.name, index);
}

// Whether the features asked for are exactly this dataset's first axis.
bool features_span_first_axis(const Entry& entry, const ColumnHints& hints) {
  if (is_training(hints) || entry.shape[0] < 2 || entry.shape[0] != std::ssize(hints.wanted)) return false;
  for (int64_t index = 0; index < entry.shape[0]; ++index) {
    if (hints.wanted[index] != default_name(entry, index)) return false;
  }
  return true;
}

class ColumnLister {
 public:
  ColumnLister(const std::string& file, const ColumnHints& hints, std::optional<int64_t> rows, Log& log)
      : file_(file), hints_(hints), rows_(rows), log_(log) {}

  void add(const Entry& entry) {
    if (!entry.problem.empty()) return add_unreadable(entry, entry.problem);
    if (entry.shape.size() == 1) return add_vector(entry, entry.shape[0], false);
    const bool transposed = is_transposed(entry);
    const int64_t rows = entry.shape[transposed ? 1 : 0];
    const int64_t width = entry.shape[transposed ? 0 : 1];
    if (entry.is_compound || width == 1) return add_vector(entry, rows * width, entry.shape[1] != 1);
    add_matrix(entry, rows, width, transposed);
  }

  std::vector<CatalogColumn> columns;
  std::vector<ColumnPlace> places;

 private:
  bool is_transposed(const Entry& entry) const {
    const auto fits_only = [&](int64_t size, size_t axis) {
      return entry.shape[axis] == size && entry.shape[1 - axis] != size;
    };
    if (rows_) return fits_only(*rows_, 1);
    if (entry.feature_names) return fits_only(std::ssize(*entry.feature_names), 0);
    if (entry.shape[0] == entry.shape[1] || !features_span_first_axis(entry, hints_)) return false;
    log_.warn(fmt::format("{}: {} is {} x {} and there are {} features, so it is read as features x rows",
                          file_, in_quotes(entry.name), entry.shape[0], entry.shape[1], entry.shape[0]));
    return true;
  }

  void add_column(const Entry& entry, std::string name, bool in_matrix, int64_t rows, ColumnPlace place) {
    const Hdf5Field& field = entry.fields[place.field];
    columns.push_back({std::move(name), entry.name, in_matrix, rows, field.content, field.problem});
    places.push_back(place);
  }

  // A matrix stays a candidate for the features, so that it is refused rather than passed over.
  void add_unreadable(const Entry& entry, const std::string& problem) {
    const bool is_matrix = entry.is_sparse_matrix || entry.shape.size() == 2;
    columns.push_back(
        {entry.name, entry.name, is_matrix, is_matrix ? 0 : -1, CatalogColumn::Content::unreadable, problem});
    places.emplace_back();
  }

  void add_vector(const Entry& entry, int64_t rows, bool transposed) {
    const bool is_named = entry.feature_names && entry.feature_names->size() == 1;
    for (size_t field = 0; field < entry.fields.size(); ++field) {
      const std::string& own_name = is_named ? entry.feature_names->front() : entry.name;
      add_column(entry, entry.is_compound ? entry.fields[field].name : own_name, false, rows,
                 {field, 0, transposed});
    }
  }

  void add_matrix(const Entry& entry, int64_t rows, int64_t width, bool transposed) {
    const std::string shape = fmt::format("{} x {}", entry.shape[0], entry.shape[1]);
    const std::string misfit = rows_ && *rows_ != rows ? fmt::format(" in a table of {} rows", *rows_) : "";
    if (width > max_feature_count) {
      return add_unreadable(entry, fmt::format("{}{}, past the limit of 2^22 features", shape, misfit));
    }
    if (entry.feature_names && std::ssize(*entry.feature_names) != width) {
      return add_unreadable(entry, fmt::format("{}{}, but its feature_names attribute has {} names", shape,
                                               misfit, entry.feature_names->size()));
    }
    for (int64_t index = 0; index < width; ++index) {
      add_column(entry, entry.feature_names ? (*entry.feature_names)[index] : default_name(entry, index),
                 true, rows, {0, index, transposed});
      columns.back().numbered = !entry.feature_names;
    }
  }

  const std::string& file_;
  const ColumnHints& hints_;
  std::optional<int64_t> rows_;
  Log& log_;
};

bool holds_no_numbers(const std::vector<Entry>& entries) {
  bool some_are_empty = false;
  for (const Entry& entry : entries) {
    if (entry.is_sparse_matrix) return false;
    if (entry.shape.empty()) continue;
    const bool is_empty = std::ranges::min(entry.shape) == 0;
    const auto is_text = [](const Hdf5Field& field) { return field.content == CatalogColumn::Content::text; };
    if (!is_empty && !std::ranges::all_of(entry.fields, is_text)) return false;
    some_are_empty = some_are_empty || is_empty;
  }
  return some_are_empty;
}

std::string advice_on_groups(const FoundFile& file, const std::vector<std::string>& groups) {
  if (groups.empty()) return "";
  return fmt::format("; to read one of its groups ({}), write {}:{}/{}", some_names(groups), file.path,
                     file.group, groups.front());
}

Hdf5Layout layout_of(const FoundFile& file, const ColumnHints& hints, Log& log) {
  Hdf5Layout layout{.file = file.name, .group = open_table_group(file)};
  if (hdf5::has_attribute(layout.group, "pandas_type")) refuse_pandas(layout.file);
  const Contents contents = contents_of(layout.group);
  const std::string advice = advice_on_groups(file, contents.groups);
  if (contents.entries.empty()) {
    if (contents.pandas_groups.empty()) throw InputError("{} has no datasets{}", layout.file, advice);
    refuse_pandas(fmt::format("{}: {}", layout.file, in_quotes(contents.pandas_groups.front())));
  }
  ColumnLister lister(layout.file, hints, evident_rows(contents.entries, hints), log);
  for (const Entry& entry : contents.entries) lister.add(entry);
  if (holds_no_numbers(contents.entries)) return layout;
  layout.catalog = Catalog(layout.file, std::move(lister.columns), advice);
  layout.places = std::move(lister.places);
  return layout;
}

}  // namespace

Hdf5Layout read_layout(const FoundFile& file, const ColumnHints& hints, Log& log) {
  try {
    return layout_of(file, hints, log);
  } catch (const hdf5::Error& error) {
    throw InputError("{}: {}; the file is damaged or unfinished, so copy or write it again", file.name,
                     error.what());
  }
}

}  // namespace coppice
