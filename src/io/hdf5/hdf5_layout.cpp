#include "io/hdf5/hdf5_layout.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "io/hdf5/hdf5_pandas.h"
#include "io/hdf5_api/attributes.h"
#include "io/hdf5_api/file.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

using hdf5::Handle;
using Form = Hdf5Entry::Form;

constexpr int64_t latest_table_version = 1;  // of what coppice convert writes

struct Contents {
  std::vector<Hdf5Entry> entries;
  std::vector<std::string> groups;
  std::vector<std::string> pandas_groups;  // among those
};

Handle open_table_group(const FoundFile& file) {
  if (access(file.path.c_str(), R_OK) != 0) {
    throw InputError("cannot read {}: {}", file.path, std::generic_category().message(errno));
  }
  if (!hdf5::is_hdf5(file.path)) throw InputError("{} is not an HDF5 file; check data.format", file.name);
  const Handle root = hdf5::open_file(file.path);
  try {
    return hdf5::open_group(root, file.group.empty() ? "/" : file.group);
  } catch (const hdf5::Error& error) {
    if (file.group.empty()) throw;
    throw InputError(
        "{}: {}; after the colon, name the group that holds the datasets (the file's top has {})", file.name,
        error.what(), some_names(hdf5::children_of(root).names));
  }
}

void add_member(const Handle& group, const std::string& name, Contents& contents) {
  const hdf5::Lock lock;
  const Handle object(H5Oopen(group.id(), name.c_str(), H5P_DEFAULT), "open " + in_quotes(name));
  const H5I_type_t kind = H5Iget_type(object.id());
  if (kind == H5I_DATASET) contents.entries.push_back(dataset_entry(name, object));
  if (kind != H5I_GROUP) return;
  if (is_sparse_matrix(object)) {
    contents.entries.push_back(sparse_entry(name, name, object));
    return;
  }
  contents.groups.push_back(name);
  if (is_pandas_group(object)) contents.pandas_groups.push_back(name);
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
  if (is_sparse_matrix(group)) {  // with the label beside its three lists
    contents.entries.push_back(sparse_entry(".", "X", group));
    for (const char* part : {"data", "indices", "indptr", "shape", "format"})
      std::erase(children.names, part);
  }
  for (const std::string& name : children.names) {
    if (is_dangling(group, name)) {
      // It counts as a column, so that a lost feature is an error and not a smaller model.
      const Hdf5Field lost{.content = CatalogColumn::Content::unreadable,
                           .problem = "a link to something that is not there"};
      contents.entries.push_back(
          {.path = name, .name = name, .dataset = name, .shape = {1}, .fields = {lost}});
    } else {
      add_member(group, name, contents);
    }
  }
  return contents;
}

bool is_converted(const Handle& group, const std::string& file) {
  const std::vector<int64_t> version = hdf5::find_numbers<int64_t>(group, "coppice_table_version");
  if (!version.empty() && version[0] > latest_table_version) {
    throw InputError(
        "{} was written by a later coppice (table version {}); upgrade, or convert the data again", file,
        version[0]);
  }
  return !version.empty();
}

bool is_named(const ColumnHints& hints, const std::string& name) {
  return name == hints.label || std::ranges::find(hints.wanted, name) != hints.wanted.end();
}

void mark_packed_bits(Hdf5Layout& layout, const ColumnHints& hints, Log& log) {
  for (Hdf5Entry& entry : layout.entries) {
    const bool is_matrix = entry.form == Form::plain && entry.problem.empty() && entry.shape.size() == 2;
    if (is_matrix && !entry.is_compound && entry.fields[0].is_byte() && !is_named(hints, entry.name)) {
      entry.form = Form::packed_bits;
    }
  }
  if (std::ranges::count(layout.entries, Form::packed_bits, &Hdf5Entry::form) > 0) return;
  log.warn(
      fmt::format("data.unpack_bits has no effect on {}, which has no 2-D dataset of uint8", layout.file));
}

std::optional<int64_t> length_of_any(const std::vector<Hdf5Entry>& entries,
                                     std::span<const std::string> names) {
  const std::unordered_set<std::string_view> wanted(names.begin(), names.end());
  for (const Hdf5Entry& entry : entries) {
    const auto is_wanted = [&](const Hdf5Field& field) {
      return field.content != CatalogColumn::Content::unreadable &&
             wanted.contains(entry.is_compound ? field.name : entry.name);
    };
    if (entry.length() && std::ranges::any_of(entry.fields, is_wanted)) return entry.length();
  }
  return std::nullopt;
}

// The table's rows, if a column that stands alone shows them.
std::optional<int64_t> evident_rows(const std::vector<Hdf5Entry>& entries, const ColumnHints& hints) {
  if (const auto rows = length_of_any(entries, std::span(&hints.label, 1))) return rows;
  return length_of_any(entries, hints.wanted);
}

std::string default_name(const Hdf5Entry& entry, int64_t index) {
  return fmt::format("{}_{}", entry.dataset, index);
}

// Whether the features asked for are exactly this dataset's first axis.
bool features_span_first_axis(const Hdf5Entry& entry, const ColumnHints& hints) {
  const int64_t width = entry.shape[0] * (entry.form == Form::packed_bits ? 8 : 1);
  if (width < 2 || width != std::ssize(hints.numbers) || entry.shape[0] == entry.shape[1]) return false;
  for (int64_t index = 0; index < width; ++index) {
    if (hints.numbers[index] != default_name(entry, index)) return false;
  }
  return true;
}

class ColumnLister {
 public:
  ColumnLister(const Hdf5Layout& layout, const Hdf5Options& options, bool is_converted, Log& log)
      : file_(layout.file),
        options_(options),
        is_converted_(is_converted),
        rows_(evident_rows(layout.entries, options.hints)),
        log_(log) {
    for (; entry_ < layout.entries.size(); ++entry_) add(layout.entries[entry_]);
  }

  // Columns that `names` lacks come last.
  void put_in_order(std::span<const std::string> names) {
    std::unordered_map<std::string_view, size_t> places;
    for (const std::string& name : names) places.try_emplace(name, places.size());
    std::ranges::stable_sort(listed, {}, [&](const Listed& one) {
      const auto place = places.find(one.column.name);
      return place == places.end() ? names.size() : place->second;
    });
  }

  struct Listed {
    CatalogColumn column;
    ColumnPlace place;
  };
  std::vector<Listed> listed;

 private:
  void add(const Hdf5Entry& entry) {
    if (!entry.problem.empty()) return add_unreadable(entry, entry.problem);
    if (entry.shape.size() == 1) return add_vector(entry, entry.shape[0], false);
    const bool transposed = is_transposed(entry);
    const int64_t rows = entry.shape[transposed ? 1 : 0];
    const int64_t width = entry.shape[transposed ? 0 : 1];
    const bool is_vector = width == 1 && entry.form == Form::plain && !is_converted_;
    if (entry.is_compound || is_vector) return add_vector(entry, rows * width, entry.shape[1] != 1);
    add_matrix(entry, rows, width, transposed);
  }

  bool is_transposed(const Hdf5Entry& entry) const {
    if (entry.transposed || is_converted_) return entry.transposed.value_or(false);
    const auto axis_of = [&](int64_t size) -> std::optional<int> {
      if ((entry.shape[0] == size) == (entry.shape[1] == size)) return std::nullopt;
      return entry.shape[0] == size ? 0 : 1;
    };
    const std::optional<int> row_axis = rows_ ? axis_of(*rows_) : std::nullopt;
    if (options_.transpose && !(entry.length() && row_axis)) return *options_.transpose;
    if (row_axis) return row_axis == 1;
    if (rows_) return entry.is_column_major;
    if (entry.feature_names) {
      const int64_t names = std::ssize(*entry.feature_names);
      const auto feature_axis =
          axis_of(entry.form == Form::packed_bits ? divide_up<int64_t>(names, 8) : names);
      if (feature_axis) return feature_axis == 0;
    }
    if (entry.is_column_major) return true;
    if (!features_span_first_axis(entry, options_.hints)) return false;
    log_.warn(fmt::format("{}: {} is {} x {} and there are {} features, so it is read as features x rows",
                          file_, in_quotes(entry.name), entry.shape[0], entry.shape[1],
                          options_.hints.numbers.size()));
    return true;
  }

  void add_column(const Hdf5Entry& entry, const std::string& name, int64_t rows, ColumnPlace place) {
    const Hdf5Field& field = entry.fields[place.field];
    listed.push_back({{.name = name,
                       .dataset = entry.dataset.empty() ? name : entry.dataset,
                       .rows = rows,
                       .content = field.content,
                       .problem = field.problem,
                       .measure = field.measure,
                       .is_index = field.is_index,
                       .is_category = field.is_category,
                       .units = field.units},
                      place});
  }

  // A matrix stays a candidate for the features, so that it is refused rather than passed over.
  void add_unreadable(const Hdf5Entry& entry, const std::string& problem) {
    const bool is_matrix = entry.form == Form::sparse_rows || entry.shape.size() == 2;
    listed.push_back({{entry.name, entry.dataset.empty() ? entry.name : entry.dataset, is_matrix,
                       is_matrix ? 0 : -1, CatalogColumn::Content::unreadable, problem}});
  }

  void add_vector(const Hdf5Entry& entry, int64_t rows, bool transposed) {
    const bool has_name = entry.feature_names && entry.feature_names->size() == 1;
    const std::string& own_name = has_name ? entry.feature_names->front() : entry.name;
    for (size_t field = 0; field < entry.fields.size(); ++field) {
      add_column(entry, entry.is_compound ? entry.fields[field].name : own_name, rows,
                 {entry_, field, 0, transposed});
    }
  }

  void add_matrix(const Hdf5Entry& entry, int64_t rows, int64_t width, bool transposed) {
    const std::string shape = fmt::format("{} x {}", entry.shape[0], entry.shape[1]);
    const std::string misfit = rows_ && *rows_ != rows ? fmt::format(" in a table of {} rows", *rows_) : "";
    const int64_t names = entry.feature_names ? std::ssize(*entry.feature_names) : 0;
    if (entry.form == Form::packed_bits) {  // names show how much of the last byte is padding
      width = divide_up<int64_t>(names, 8) == width ? names : 8 * width;
    }
    if (width > max_feature_count) {
      return add_unreadable(entry, fmt::format("{}{}, past the limit of 2^22 features", shape, misfit));
    }
    if (entry.feature_names && names != width) {
      return add_unreadable(
          entry, fmt::format("{}{}, but its feature_names attribute has {} names", shape, misfit, names));
    }
    for (int64_t index = 0; index < width; ++index) {
      add_column(entry, entry.feature_names ? (*entry.feature_names)[index] : default_name(entry, index),
                 rows, {entry_, 0, index, transposed});
      listed.back().column.in_matrix = !entry.dataset.empty();
      listed.back().column.numbered = !entry.feature_names;
    }
  }

  const std::string& file_;
  const Hdf5Options& options_;
  bool is_converted_;
  std::optional<int64_t> rows_;
  Log& log_;
  size_t entry_ = 0;
};

// A list of names may lie beside datasets that have no rows.
bool holds_nothing(const std::vector<Hdf5Entry>& entries) {
  bool some_are_empty = false;
  for (const Hdf5Entry& entry : entries) {
    if (entry.form == Form::sparse_rows && !entry.problem.empty()) return false;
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
  return fmt::format("; to read one of its groups ({}), write {}:{}/{}", some_names(groups),
                     file.name.substr(0, file.name.size() - file.group.size() - (file.group.empty() ? 0 : 1)),
                     file.group, groups.front());
}

// Sets the layout's entries, and its group too if the file's one pandas frame lies further down.
// Returns the groups that it passes over.
std::vector<std::string> find_entries(Hdf5Layout& layout, std::vector<std::string>& order) {
  std::string where = layout.file;
  if (!is_pandas_group(layout.group)) {
    Contents contents = contents_of(layout.group);
    if (!contents.entries.empty() || contents.pandas_groups.size() != 1) {
      layout.entries = std::move(contents.entries);
      return contents.groups;
    }
    where += ": " + in_quotes(contents.pandas_groups[0]);
    layout.group = hdf5::open_group(layout.group, contents.pandas_groups[0]);
  }
  PandasFrame frame = read_pandas_frame(layout.group, where);
  layout.entries = std::move(frame.entries);
  order = std::move(frame.order);
  return {};
}

Hdf5Layout layout_of(const FoundFile& file, const Hdf5Options& options, Log& log) {
  Hdf5Layout layout{.file = file.name, .group = open_table_group(file)};
  const bool converted = is_converted(layout.group, layout.file);
  std::vector<std::string> order;
  const std::string advice = advice_on_groups(file, find_entries(layout, order));
  if (layout.entries.empty() && !is_pandas_group(layout.group)) {
    throw InputError("{} has no datasets{}", layout.file, advice);
  }
  if (layout.entries.empty() || holds_nothing(layout.entries)) return layout;
  if (options.unpack_bits && !converted) mark_packed_bits(layout, options.hints, log);

  ColumnLister lister(layout, options, converted, log);
  if (!order.empty()) lister.put_in_order(order);
  std::vector<CatalogColumn> columns;
  for (auto& [column, place] : lister.listed) {
    columns.push_back(std::move(column));
    layout.places.push_back(place);
  }
  layout.catalog = Catalog(layout.file, std::move(columns), advice);
  return layout;
}

}  // namespace

Hdf5Layout read_layout(const FoundFile& file, const Hdf5Options& options, Log& log) {
  try {
    return layout_of(file, options, log);
  } catch (const hdf5::Error& error) {
    throw InputError("{}: {}; the file is damaged or unfinished, so copy or write it again", file.name,
                     error.what());
  }
}

}  // namespace coppice
