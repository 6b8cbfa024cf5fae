#include "io/model_file/model_file.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "io/model_file/category_arrays.h"
#include "io/model_file/checked_hdf5.h"
#include "io/model_file/digest.h"
#include "io/model_file/input_arrays.h"
#include "io/model_file/tree_arrays.h"
#include "io/model_file/tuned_parts.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using checked_hdf5::read_array;
using checked_hdf5::read_text_list;
using hdf5::Handle;

constexpr std::string_view format_name = "coppice model";
constexpr std::string_view what_to_give = "give the model.h5 that `coppice run` wrote, or its folder";

constexpr std::array group_names = {"trees", "nodes", "splits", "leaves", "categories"};

// The lists of datasets that writing and reading share.
template <class Arrays, class Visit>
void for_each_tree_array(Arrays& arrays, const Visit& visit) {
  visit("trees/node_offsets", arrays.node_offsets);
  visit("trees/value_offsets", arrays.value_offsets);
  visit("trees/first_output", arrays.first_output);
  visit("trees/width", arrays.width);
  visit("nodes/kind", arrays.kind);
  visit("nodes/cover", arrays.cover);
  visit("splits/feature", arrays.feature);
  visit("splits/threshold", arrays.threshold);
  visit("splits/gain", arrays.gain);
  visit("leaves/value_row", arrays.value_row);
  visit("values", arrays.values);
}

// Format 1 has none of these.
template <class Trees, class Dictionaries, class Visit>
void for_each_category_array(Trees& trees, Dictionaries& categories, const Visit& visit) {
  visit("trees/set_offsets", trees.set_offsets);
  visit("sets", trees.sets);
  visit("categories/feature", categories.feature);
  visit("categories/are_text", categories.are_text);
  visit("categories/code_count", categories.code_count);
  visit("categories/value_offsets", categories.value_offsets);
  visit("categories/code", categories.code);
  visit("categories/text_offsets", categories.text_offsets);
  visit("categories/text", categories.text);
}

void write_description(const Handle& file, const Model& model, const std::string& digest) {
  using checked_hdf5::write_word_attribute;
  const Schema& schema = model.schema;
  write_word_attribute(file, "format", format_name);
  hdf5::write_attribute<int32_t>(file, "format_version", model_format_version);
  hdf5::write_attribute<int32_t>(file, "numerics_version", numerics_version);
  write_word_attribute(file, "coppice_version", COPPICE_VERSION);
  write_word_attribute(file, "model_digest", digest);
  write_word_attribute(file, "model_type", name_of(model.type));
  write_word_attribute(file, "task", name_of(schema.task));
  if (model.objective)
    write_word_attribute(file, "objective", objective_of(schema.task, model.objective).facts.name);
  hdf5::write_attribute<int32_t>(file, "positive_class", schema.positive_class);
  if (schema.numbered_columns > 0) hdf5::write_attribute(file, "numbered_columns", schema.numbered_columns);
  hdf5::write_attribute<double>(file, "threshold", model.threshold);
  checked_hdf5::write_text_list(file, "feature_names", schema.feature_names);
  checked_hdf5::write_text_list(file, "label_name", std::span(&schema.label_name, 1));
  checked_hdf5::write_text_list(file, "classes", schema.classes);
  checked_hdf5::write_text_list(file, "job", std::span(&model.job, 1));
  if (schema.subset)
    checked_hdf5::write_text_list(file, "subset", std::array{schema.subset->column, schema.subset->value});
  if (const auto& offset = schema.offset)
    checked_hdf5::write_text_list(file, offset->is_exposure ? "exposure" : "offset",
                                  std::span(&offset->name, 1));
  if (!schema.quantiles.empty()) checked_hdf5::write_array(file, "quantiles", schema.quantiles, 1);
  std::vector<std::string> params;
  for (const auto& [name, value] : model.objective_params) params.insert(params.end(), {name, value});
  if (!params.empty()) checked_hdf5::write_text_list(file, "objective_params", params);
  checked_hdf5::write_array(file, "missing", schema.missing, 1);
  checked_hdf5::write_array(file, "intercept", model.intercept, 1);
  write_input_record(file, schema);
}

template <class Choice>
Choice read_choice(const Handle& file, const std::string& attribute,
                   std::span<const std::string_view> names) {
  const std::string text = hdf5::read_text_attribute(file, attribute);
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) throw InputError("its {} is {}", attribute, in_quotes(text));
  return static_cast<Choice>(found - names.begin());
}

std::string read_text(const Handle& file, const std::string& name) {
  std::vector<std::string> texts = read_text_list(file, name);
  if (texts.size() != 1) throw InputError("{} is not one text", name);
  return std::move(texts[0]);
}

void check_description(const Model& model) {
  const Schema& schema = model.schema;
  const size_t classes = schema.classes.size();
  if (schema.feature_names.empty()) throw InputError("it has no features");
  if (!has_classes(schema.task) ? classes != 0
                                : (classes < 2 || (schema.task == Task::binary && classes > 2))) {
    throw InputError("it has {} classes for a {} task", classes, name_of(schema.task));
  }
  if (schema.task == Task::binary && schema.positive_class != 0 && schema.positive_class != 1) {
    throw InputError("its positive_class is {}", schema.positive_class);
  }
  if (!schema.quantiles.empty() && model.objective != id_of<QuantileError>)
    throw InputError("it has quantiles, but not their objective");
  if (!(model.threshold >= 0 && model.threshold <= 1))
    throw InputError("its threshold is {}", model.threshold);
  if (std::ssize(model.intercept) != schema.outputs()) {
    throw InputError("intercept has {} entries, not one per output", model.intercept.size());
  }
}

void read_trees(const Handle& file, Model& model, int threads) {
  const auto read = [&]<class T>(const char* name, std::vector<T>& values) {
    values = read_array<T>(file, name);
  };
  TreeArrays trees;
  CategoryArrays categories;
  for_each_tree_array(trees, read);
  if (hdf5::read_attribute<int64_t>(file, "format_version") >= 2) {
    for_each_category_array(trees, categories, read);
  } else {
    trees.set_offsets.assign(trees.width.size() + 1, 0);
  }
  model.schema.categories = unflatten(categories, std::ssize(model.schema.feature_names));
  model.trees = unflatten(trees, model.schema, threads);
}

Model read_contents(const Handle& file, int threads) {
  Model model;
  model.type = read_choice<ModelType>(file, "model_type", model_type_names);
  model.schema = {.feature_names = read_text_list(file, "feature_names"),
                  .label_name = read_text(file, "label_name"),
                  .task = read_choice<Task>(file, "task", task_names),
                  .classes = read_text_list(file, "classes"),
                  .positive_class = hdf5::read_attribute<int32_t>(file, "positive_class"),
                  .missing = read_array<double>(file, "missing")};
  if (hdf5::has_attribute(file, "objective")) {
    const std::string name = hdf5::read_text_attribute(file, "objective");
    const Objective* objective = find_objective(name);
    if (objective == nullptr || objective->task != model.schema.task)
      throw InputError("its objective is {}", in_quotes(name));
    model.objective = objective->id;
  }
  if (hdf5::has_attribute(file, "numbered_columns")) {
    model.schema.numbered_columns = hdf5::read_attribute<int64_t>(file, "numbered_columns");
  }
  if (hdf5::has_child(file, "subset")) {
    const std::vector<std::string> texts = read_text_list(file, "subset");
    if (texts.size() != 2) throw InputError("subset is not a column and a value");
    model.schema.subset = {texts[0], texts[1]};
  }
  for (const std::string role : {"offset", "exposure"}) {
    if (hdf5::has_child(file, role)) model.schema.offset = {read_text(file, role), role == "exposure"};
  }
  if (hdf5::has_child(file, "quantiles")) model.schema.quantiles = read_array<double>(file, "quantiles");
  if (hdf5::has_child(file, "objective_params")) {
    const std::vector<std::string> texts = read_text_list(file, "objective_params");
    for (size_t at = 1; at < texts.size(); at += 2) model.objective_params[texts[at - 1]] = texts[at];
  }
  model.threshold = hdf5::read_attribute<double>(file, "threshold");
  model.intercept = read_array<float>(file, "intercept");
  model.job = read_text(file, "job");
  check_description(model);
  model.schema.inputs = hdf5::read_attribute<int64_t>(file, "format_version") >= 3
                            ? read_input_record(file, model.schema)
                            : InputRecord{.knows_quantities = false};

  read_trees(file, model, threads);
  read_tuned_parts(file, model);
  if (model.type == ModelType::forest && model.trees.empty())
    throw InputError("it is a forest without trees");
  if (model_digest(model, threads) != hdf5::read_text_attribute(file, "model_digest")) {
    throw InputError("its trees do not match its model_digest");
  }
  return model;
}

[[noreturn]] void refuse_as_damaged(const std::string& name, std::string_view why) {
  throw InputError("the model {} is damaged: {}; copy it again, or run its job again", name, why);
}

void check_format(const Handle& file, const std::string& name) {
  if (!hdf5::has_attribute(file, "format") || hdf5::read_text_attribute(file, "format") != format_name) {
    throw InputError("{} is an HDF5 file but not a coppice model; {}", name, what_to_give);
  }
  const auto version = hdf5::read_attribute<int64_t>(file, "format_version");
  if (version > model_format_version) {
    throw InputError("the model {} has format_version {}, and coppice {} reads up to {}; use a newer coppice",
                     name, version, COPPICE_VERSION, model_format_version);
  }
  if (version < 1) refuse_as_damaged(name, fmt::format("its format_version is {}", version));
}

}  // namespace

std::string write_model(const fs::path& path, const Model& model, int threads) {
  std::string digest = model_digest(model, threads);
  const TreeArrays arrays = flatten(model.trees, threads);
  const CategoryArrays categories = flatten(model.schema.categories);
  AtomicFile target(path);
  try {
    Handle file = checked_hdf5::create_file(target.temporary_path());
    write_description(file, model, digest);
    for (const char* name : group_names) hdf5::create_group(file, name);
    const auto write = [&](const char* name, const auto& values) {
      checked_hdf5::write_array(file, name, values, threads);
    };
    for_each_tree_array(arrays, write);
    for_each_category_array(arrays, categories, write);
    write_tuned_parts(file, model, threads);
    file.close();
  } catch (const hdf5::Error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path.string(), error.what()));
  }
  target.commit();
  return digest;
}

std::string read_model_bytes(const fs::path& path) {
  const std::string name = in_quotes(path.string());
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  std::ifstream stream;
  if (!error) stream.open(path, std::ios::binary);
  if (!error && !stream) error.assign(errno, std::generic_category());
  if (error) throw InputError("cannot read the model {}: {}; {}", name, error.message(), what_to_give);
  if (!hdf5::is_hdf5(path))
    throw InputError("{} is not an HDF5 file, so not a coppice model; {}", name, what_to_give);
  // A data file given in the model's place is found out before it is read, as it may be larger than the
  // memory.
  try {
    check_format(hdf5::open_file(path), name);
  } catch (const hdf5::Error& damage) {
    refuse_as_damaged(name, damage.what());
  }
  std::string bytes(size, '\0');
  if (!stream.read(bytes.data(), std::ssize(bytes))) refuse_as_damaged(name, "it cannot be read to its end");
  return bytes;
}

Model parse_model(std::string_view bytes, const fs::path& path_for_messages, int threads) {
  const std::string name = in_quotes(path_for_messages.string());
  try {
    const Handle file = checked_hdf5::open_image(bytes);
    check_format(file, name);
    try {
      return read_contents(file, threads);
    } catch (const InputError& damage) {
      refuse_as_damaged(name, damage.what());
    }
  } catch (const hdf5::Error& damage) {
    refuse_as_damaged(name, damage.what());
  }
}

}  // namespace coppice
