#include "io/hdf5/hdf5_pandas.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/hdf5/hdf5_array.h"
#include "io/hdf5/pickled_names.h"
#include "io/hdf5_api/attributes.h"
#include "io/hdf5_api/file.h"

namespace coppice {
namespace {

using hdf5::find_text;
using hdf5::Handle;
using Names = std::vector<std::string>;

void make_unreadable(Hdf5Field& field, std::string problem) {
  field = {.name = field.name, .content = CatalogColumn::Content::unreadable, .problem = std::move(problem)};
}

// `type` is NumPy's name for it, such as datetime64[us].
void read_times_as_days(std::string_view type, Hdf5Field& field) {
  const bool is_date = type.starts_with("datetime64");
  if ((!is_date && !type.starts_with("timedelta64")) || field.kind != CellKind::int64) return;
  const auto has_unit = [&](std::string_view unit) { return type.find(unit) != std::string_view::npos; };
  using enum TimeUnit;
  const TimeUnit unit = has_unit("[s")    ? second
                        : has_unit("[ms") ? millisecond
                        : has_unit("[us") ? microsecond
                                          : nanosecond;
  field.measure = {is_date ? Quantity::date : Quantity::duration, unit};
  field.ticks_per_day = static_cast<double>(ticks_per_day(unit));
  field.missing_integers = {std::numeric_limits<int64_t>::min()};
  field.kind = CellKind::float64;
}

// PyTables pickles what is not plain text, such as None.
std::optional<std::string> own_name(const Handle& object) {
  const auto name = find_text(object, "name");
  const bool is_pickled =
      name && name->ends_with('.') && (*name == "N." || name->find('\n') != std::string::npos);
  return is_pickled ? std::nullopt : name;
}

class FrameReader {
 public:
  FrameReader(const Handle& group, const std::string& where) : group_(group), where_(where) {}

  PandasFrame fixed_frame() const {
    if (find_text(group_, "axis0_variety") != "regular") refuse("its columns have names of several levels");
    if (is_placeholder("axis1")) return {};
    PandasFrame frame{.order = names_in("axis0")};
    const std::optional<Hdf5Entry> index = index_entry("axis1");
    for (int block = 0; hdf5::has_child(group_, fmt::format("block{}_items", block)); ++block) {
      frame.entries.push_back(values_entry(fmt::format("block{}_values", block),
                                           names_in(fmt::format("block{}_items", block)), rows_of("axis1")));
    }
    const auto is_taken = [&] { return std::ranges::count(frame.order, index->name) > 0; };
    if (index && !is_taken()) frame.entries.push_back(*index);
    return frame;
  }

  PandasFrame fixed_series() const {
    if (is_placeholder("index")) return {};
    const std::string name = own_name(group_).value_or("values");
    PandasFrame frame{{values_entry("values", {name}, rows_of("index"))}};
    if (const auto index = index_entry("index"); index && index->name != name)
      frame.entries.push_back(*index);
    return frame;
  }

  // One compound, with a field for the index and an array for each block of columns.
  PandasFrame table() const {
    const Handle dataset = hdf5::open_dataset(group_, "table");
    Hdf5Entry entry = dataset_entry("table", dataset);
    entry.dataset.clear();
    for (auto first = entry.fields.begin(); first != entry.fields.end();) {
      const auto last = std::find_if(first, entry.fields.end(),
                                     [&](const Hdf5Field& field) { return field.member != first->member; });
      describe_member(dataset, {first, last});
      first = last;
    }
    const std::string axes = find_text(group_, "non_index_axes").value_or("");
    const size_t list = axes.find("(l", 1);
    return {{std::move(entry)},
            list == std::string::npos ? Names() : pickled_names(axes.substr(list)).value_or(Names())};
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(
        "{} was written by pandas' to_hdf, and {}; name the columns with plain text, or save the "
        "frame with to_parquet",
        where_, why);
  }

 private:
  // pandas stores an empty array as one element, with the real shape in an attribute.
  bool is_placeholder(const std::string& name) const {
    return hdf5::has_child(group_, name) && hdf5::has_attribute(hdf5::open_dataset(group_, name), "shape");
  }

  int64_t rows_of(const std::string& axis) const {
    const std::string name = hdf5::has_child(group_, axis) ? axis : axis + "_label0";
    const Hdf5Entry entry = dataset_entry(name, hdf5::open_dataset(group_, name));
    return entry.shape.empty() ? 0 : entry.shape[0];
  }

  Names names_in(const std::string& name) const {
    if (is_placeholder(name)) return {};
    std::optional<Hdf5Array> array;
    try {
      array.emplace(hdf5::open_dataset(group_, name));
    } catch (const hdf5::Error& error) {
      throw InputError("{}, dataset {}: {}", where_, in_quotes(name), error.what());
    }
    const Hdf5Field& field = array->element().fields.at(0);
    if (field.content == CatalogColumn::Content::text) return hdf5::read_texts(group_, name);
    if (field.kind != CellKind::int64)
      refuse(fmt::format("the names in {} are neither all text nor all integers", in_quotes(name)));
    Names names;
    for (const int64_t number : hdf5::read_dataset<int64_t>(group_, name))
      names.push_back(std::to_string(number));
    return names;
  }

  Hdf5Entry values_entry(const std::string& path, Names names, int64_t rows) const {
    const Handle dataset = hdf5::open_dataset(group_, path);
    Hdf5Entry entry = dataset_entry(path, dataset);
    entry.dataset.clear();
    entry.transposed = false;
    if (entry.is_compound || entry.fields[0].content == CatalogColumn::Content::unreadable) {
      make_unreadable(entry.fields[0],
                      entry.is_compound
                          ? "complex numbers"
                          : "in a block of pickled Python objects, which is "
                            "how to_hdf stores text (with format='table' it does not, nor does to_parquet)");
      entry.is_compound = false;
      entry.problem.clear();
      entry.shape = {rows, std::ssize(names)};
    } else if (entry.shape.size() == 2 && entry.shape[0] != rows) {
      entry.transposed = entry.shape[1] == rows && entry.shape[0] == std::ssize(names);
    }
    read_times_as_days(find_text(dataset, "value_type").value_or(""), entry.fields[0]);
    entry.feature_names = std::move(names);
    return entry;
  }

  std::optional<Hdf5Entry> index_entry(const std::string& path) const {
    if (!hdf5::has_child(group_, path)) return std::nullopt;
    const Handle dataset = hdf5::open_dataset(group_, path);
    Hdf5Entry entry = dataset_entry(path, dataset);
    entry.name = own_name(dataset).value_or("index");
    entry.dataset.clear();
    entry.fields.at(0).is_index = true;
    read_times_as_days(find_text(dataset, "kind").value_or(""), entry.fields[0]);
    return entry;
  }

  void describe_member(const Handle& table, std::span<Hdf5Field> fields) const {
    const std::string member = fields[0].member;
    const std::string kind = find_text(table, member + "_kind").value_or("");
    if (member == "index") {
      fields[0].is_index = true;
      return read_times_as_days(kind, fields[0]);
    }
    const std::optional<Names> names = pickled_names(kind);
    if (!names || names->size() != fields.size()) {
      refuse(fmt::format(
          "the columns of {} in the dataset 'table' have names of several levels or of an unusual type",
          in_quotes(member)));
    }
    const Names levels = pickled_names(find_text(group_, "levels").value_or("")).value_or(Names());
    const bool is_category = find_text(table, member + "_meta") == "category";
    const std::string type = find_text(table, member + "_dtype").value_or("");
    const std::string missing_text =
        find_text(table, member + "_nan_rep").value_or(find_text(group_, "nan_rep").value_or(""));
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i].name = (*names)[i];
      fields[i].missing_text = missing_text;
      fields[i].is_index = std::ranges::count(levels, fields[i].name) > 0;
      if (type == "bool" && fields[i].kind == CellKind::int64) fields[i].kind = CellKind::boolean;
      read_times_as_days(type, fields[i]);
      if (is_category) name_categories(member, fields[i]);
    }
  }

  // The values of a pandas category are a table of their own.
  void name_categories(const std::string& member, Hdf5Field& field) const {
    try {
      const Hdf5Array array(hdf5::open_dataset(group_, fmt::format("meta/{}/meta/table", member)));
      const Hdf5Field& values = array.element().fields.back();
      if (values.content == CatalogColumn::Content::numbers) {
        const int64_t count = array.shape()[0];
        std::vector<std::byte> bytes(count * array.element().bytes);
        ReadBuffers buffers;
        array.read({{0, 0}, array.shape()}, bytes.data(), buffers);
        field.coded_numbers = to_cells(
            {values.type, bytes.data() + values.offset, array.element().bytes, static_cast<size_t>(count)});
        field.kind = field.coded_numbers.kind;
        field.is_category = true;
        return;
      }
      int64_t code = 0;
      for (std::string& name : array.read_texts({{0, 0}, array.shape()}, "values")) {
        field.enum_names[code++] = std::move(name);
      }
      field.missing_integers = {-1};
      field.kind = CellKind::text;
      field.content = CatalogColumn::Content::text;
    } catch (const hdf5::Error&) {
      make_unreadable(field, "a pandas category whose values are neither text nor numbers");
    }
  }

  const Handle& group_;
  const std::string& where_;
};

}  // namespace

bool is_pandas_group(const Handle& group) { return hdf5::has_attribute(group, "pandas_type"); }

PandasFrame read_pandas_frame(const Handle& group, const std::string& where) {
  const FrameReader reader(group, where);
  const std::string type = find_text(group, "pandas_type").value_or("");
  if (type == "frame") return reader.fixed_frame();
  if (type == "series") return reader.fixed_series();
  if (type == "frame_table" || type == "series_table") return reader.table();
  reader.refuse(fmt::format("is a {}, not a frame", in_quotes(type)));
}

}  // namespace coppice
